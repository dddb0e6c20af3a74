"""From a program to the text of a file that needs nothing of ours."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.tree import Node
from sexp_rgp.operators import LARGEST_EXACT
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.export import FOR_READING, PLAIN, Language, Options
from sexp_rgp.trees.export.dot import to_dot
from sexp_rgp.trees.export.equations import to_infix, to_latex
from sexp_rgp.trees.export.names import MAX_COMMENT, comment
from sexp_rgp.trees.export.writing import MARK

if TYPE_CHECKING:
    from sexp_rgp.trees.export.freezing import FrozenPolicy, MeanScore
    from sexp_rgp.worlds.world import World

# The limit on whole observations in C is widened by this many bits at a time, while it is exact.
GUARD_STRIDE = 4
# The least such limit, where a space sets no bound that a double could reach.
LEAST_LIMIT = 2**31


@dataclass(frozen=True)
class Export:
    text: str
    program: Program  # with its choices back-coded, except in DOT
    before: MeanScore | None = None
    after: MeanScore | None = None
    learned: int = 0  # multi-way choices that were back-coded
    unvisited: int = 0  # those that were never met, and take their first option
    notes: tuple[str, ...] = ()  # how it scores in single precision, and where it was saved

    def report(self) -> list[str]:
        """What became of the choices and the score, in lines for a person."""
        if self.before is None:
            return list(self.notes)
        lines = []
        if self.learned:
            lines.append(f"Learned and back-coded {counted(self.learned, 'choice')}.")
        if self.unvisited:
            lines.append(
                f"Took the first option of {counted(self.unvisited, 'choice')} never visited."
            )
        if not lines:
            return [f"Score: {self.before}", *self.notes]
        return [*lines, f"Before: {self.before}", f"After:  {self.after}", *self.notes]


def export(
    program: Program,
    world: World | None,
    language: Language,
    seed: int = 0,
    force: bool = False,
    options: Options = PLAIN,
) -> Export:
    """The program in another language. `force` accepts a clear loss of score from back-coding."""
    _check_options(language, options)
    if language in FOR_READING:
        write = {"dot": to_dot, "infix": to_infix, "latex": to_latex}[language]
        return Export(write(program, world), program)
    if language == "deap":
        return _for_deap(program, world, seed, force)
    world = world or program.require_world()
    # Whatever cannot be exported is refused before any time goes into learning.
    exported = Export(to_code(program, world, language, options), program)
    if not options.learning:
        frozen = _frozen(program, world, seed, force)
        text = (
            to_code(frozen.program, world, language, options) if frozen.learned else exported.text
        )
        exported = Export(
            text, frozen.program, frozen.before, frozen.after, frozen.learned, frozen.unvisited
        )
    if not options.single:
        return exported
    before = exported.before if exported.learned or exported.unvisited else None
    return replace(exported, before=before, notes=_precision(exported, world, seed, force))


def export_formula(program: Program, world: World, language: Language, options: Options) -> Export:
    """In Python or C, where the world only names the inputs, and so there is nothing to score."""
    _check_options(language, options)
    return Export(to_code(program, world, language, options._replace(is_formula=True)), program)


def _for_deap(program: Program, world: World | None, seed: int, force: bool) -> Export:
    from sexp_rgp.trees.export.deap import to_deap

    text, notes = to_deap(program, world)
    if world is None or not lower(program.unshared(), world).effects.chooses:
        return Export(text, program, notes=notes)
    frozen = _frozen(program, world, seed, force)
    text, notes = to_deap(frozen.program, world)
    scores = frozen.before, frozen.after
    return Export(text, frozen.program, *scores, frozen.learned, frozen.unvisited, notes)


def _check_options(language: Language, options: Options) -> None:
    if language not in get_args(Language):
        raise RgpError(f"cannot export to `{language}`; choose {', '.join(get_args(Language))}")
    if language != "c" and (options.name is not None or options.single):
        raise RgpError(f"`{'float' if options.single else 'name'}` is for C, not for {language}")
    if options.learning and language not in ("python", "c"):
        raise RgpError(f"`learning` is for Python and C, not for {language}")


def _frozen(program: Program, world: World, seed: int, force: bool) -> FrozenPolicy:
    from sexp_rgp.trees.export import freezing

    frozen = freezing.freeze(program, world, seed)
    if frozen.is_clear_loss and not force:
        raise RgpError(
            "with its choices fixed, this controller clearly does worse\n"
            f"  before: {frozen.before}\n  having learned: {frozen.at_last}\n"
            f"  after:  {frozen.after}\n"
            f"  The loss is over {freezing.STANDARD_ERRORS} standard errors and over "
            f"{freezing.TOLERANCE:.0%}. Keep the choices with --learning,\n"
            "  let it learn for longer (--set episodes=N), or export it anyway with --force."
        )
    return frozen


def _precision(exported: Export, world: World, seed: int, force: bool) -> tuple[str, ...]:
    from sexp_rgp.trees.export.single import scores_in_both

    try:
        double, single = scores_in_both(exported.program, world, seed, exported.after)
    except RgpError as error:
        if not force:
            error.message += "; --force exports it unscored"
            raise
        return (f"Not scored: {error.message}.",)
    lines = f"In double precision: {double}", f"In single precision: {single}"
    warning = "This controller clearly does worse in single precision."
    return (*lines, warning) if double.clearly_beats(single) else lines


def to_code(program: Program, world: World, language: Language, options: Options = PLAIN) -> str:
    """The program in Python or C. Unless it is to learn, each choice takes its first option."""
    from sexp_rgp.trees.export.python import Python
    from sexp_rgp.trees.export.translation import translate

    program = program.unshared()
    controller, about = lower(program, world), _about(program, world)
    if not options.learning:
        _refuse_randmove(controller)
    if not controller.effects.acts:
        raise RgpError("this controller never performs an action", program.span)
    if language == "python":
        return translate(controller, Python(world, options.learning, options.is_formula), about)
    return _to_c(controller, world, about, options)


def _to_c(controller: Node, world: World, about: list[str], options: Options) -> str:
    """A Box's stated bounds may be overstepped, so code that relies on them checks a limit."""
    from sexp_rgp.trees.export.c import C, CWithRatios, Inexact, NeedsRatios, SingleC
    from sexp_rgp.trees.export.translation import translate

    if options.single:
        return translate(controller, SingleC(world, options), about)

    def within(limit: int | None) -> str:
        try:
            return translate(controller, C(world, options, limit), about)
        except NeedsRatios:
            return translate(controller, CWithRatios(world, options, limit), about)

    try:
        return within(None)
    except Inexact:
        read = controller.effects.free
        stated = [
            int(max(-low, high, 1))
            for index, (low, high) in enumerate(world.stated_bounds)
            if index in read and world.observations[index].integer
        ]
        if not stated:
            raise
    least = max(bound if bound < LARGEST_EXACT else LEAST_LIMIT for bound in stated)
    text = within(least)
    with suppress(Inexact):
        for bits in range(least.bit_length(), LARGEST_EXACT.bit_length(), GUARD_STRIDE):
            text = within(2**bits)
    return text


def _refuse_randmove(controller: Node) -> None:
    waiting, seen = [controller], set()
    while waiting:
        node = waiting.pop()
        if node.code == op.RANDMOVE:
            message = "`randmove` cannot be exported: it is random, and nothing learns it"
            raise RgpError(f"{message}; use (pickmove), or export with --learning", node.span)
        if node.code == op.CALL and node.value not in seen:
            seen.add(node.value)
            waiting.append(node.value.body)
        waiting.extend(part for part in reversed(node.args) if part.effects.acts)


def _about(program: Program, world: World) -> list[str]:
    """The lines at the head of a file: where it came from, and what goes in and out."""

    def listed(title: str, names: Sequence[str], first: int = 0) -> list[str]:
        text = ", ".join(f"{index} {comment(name)}" for index, name in enumerate(names, first))
        return textwrap.wrap(f"{title}: {text}.", MAX_COMMENT, break_on_hyphens=False)

    name, place = comment(Path(program.source.name).name), comment(Path(world.name).name)
    controls = [control.name for control in world.controls]
    return [
        f"The controller {name} for {place}, {MARK}",
        *listed("Observations", [variable.name for variable in world.observations]),
        *listed(
            "Controls" if controls else "Actions", controls or world.actions, world.first_action
        ),
    ]
