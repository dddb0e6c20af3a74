"""The jobs that are done on programs.

In each, `world` names a world that overrides the controller's own, and `changes` are settings.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias

from sexp_rgp.api.controller import Controller, programs_in
from sexp_rgp.api.launching import Launch
from sexp_rgp.api.results import Diff, Evaluated, Lived
from sexp_rgp.settings import choose_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import operator_of
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.export import WORLDLESS, Language, Options
from sexp_rgp.trees.importing import Tool
from sexp_rgp.trees.minimal import DEFAULT_BUDGET

if TYPE_CHECKING:
    from sexp_rgp.agent.program import Program
    from sexp_rgp.trees.export.exporting import Export
    from sexp_rgp.trees.simplify import Simplified
    from sexp_rgp.worlds.world import World

Changes: TypeAlias = Mapping[str, Any] | None
SCHEDULER_UNUSED = (
    "The scheduler is not used: the engine is quicker on local threads. "
    "It serves gym: worlds, and programs that need the interpreter."
)


def _require_world(controller: Controller, world: str | None, changes: Changes) -> World:
    return controller.open_world(world, changes) or controller.program.require_world()


def import_tree(
    source: Source,
    world: World | None,
    *,
    tool: Tool | None,
    inputs: Mapping[str, str] | None,
    tree: int | None,
) -> Controller:
    from sexp_rgp.trees.importing.programs import import_program

    program, notes = import_program(source, world, tool, inputs, tree)
    return Controller(program, world, notes)


def run(
    controller: Controller,
    world: str | None,
    changes: Changes,
    *,
    seed: int | None,
    output: TextIO | None = None,
    trace: Path | None = None,
) -> Lived:
    from sexp_rgp.agent.lifetime import Lifetime

    opened = _require_world(controller, world, changes)
    with closing(
        Lifetime(controller.program_in(opened), opened, choose_seed(seed), output=output)
    ) as lifetime:
        if trace is None:
            lifetime.finish()
        else:
            from sexp_rgp.views.traces import write_trace

            write_trace(lifetime, trace)
    return Lived(lifetime)


def evaluate(
    named: Sequence[tuple[str, Controller]],
    world: str | None = None,
    changes: Changes = None,
    *,
    episodes: int | None,
    seed: int | None,
    launch: Launch,
) -> Evaluated:
    from sexp_rgp.engine.executor import Executor
    from sexp_rgp.runs import evaluation
    from sexp_rgp.views.terminal.evaluations import EvaluationMeter

    worlds = [controller.open_world(world, changes) for _, controller in named]
    candidates = evaluation.candidates_of(programs_in(named, worlds), worlds)
    lifetimes, seed = evaluation.lifetimes_for(episodes, candidates[0].world), choose_seed(seed)
    with EvaluationMeter() as meter:
        options = launch.options(meter)
        observer = evaluation.Observer(options.on_compile, meter.evaluated)
        with Executor(launch.workers, scheduler=launch.scheduler) as executor:
            if launch.scheduler is not None and not any(map(evaluation.needs_python, candidates)):
                options.on_note(SCHEDULER_UNUSED)
            found = evaluation.evaluate(
                candidates, lifetimes, seed, executor, observer if launch.progress else None
            )
    return Evaluated(found)


def simplify(
    controller: Controller,
    world: str | None = None,
    changes: Changes = None,
    *,
    minimal: bool,
    algebraic: bool = False,
    budget: int = DEFAULT_BUDGET,
) -> Simplified:
    from sexp_rgp.trees.simplify import simplify

    program = controller.program
    opened = _require_world(controller, world, changes) if world or changes else controller.world
    if opened is not None and program.in_world is not None and (world or changes):
        # The result holds within this world's bounds, so it must not go on naming another.
        program = program.with_world(opened)
    return simplify(program, opened, minimal=minimal, algebraic=algebraic, budget=budget)


def _engine_score(program: Program, world: World, seed: int) -> tuple[float, float] | None:
    from sexp_rgp.engine.replay import score_of

    return score_of(program, world, seed)


def diff(
    texts: tuple[Source, Source],
    controllers: tuple[Controller, Controller] | None,
    world: str | None = None,
    changes: Changes = None,
    *,
    seed: int,
    on_failure: Callable[[RgpError], None] | None = None,
) -> Diff:
    """The edits between any two texts, and the behaviour of the controllers, or else of the texts.

    With `on_failure`, programs that cannot run still get edits, unless a world was asked for.
    """
    from sexp_rgp.trees.diff.difference import diff, with_behaviour

    found, seed = diff(*texts), choose_seed(seed)
    has_world = any(
        operator_of(form) == "in-world"
        or (operator_of(form) == "defworld" and form is not forms[-1][0])
        for forms in found.forms
        for form, _ in forms
    )
    if controllers is None and world is None and not (has_world and all(found.forms)):
        return Diff(found)
    try:
        old, new = controllers or map(Controller, found.programs())
        # An in-world form may hold the arguments that a custom environment needs.
        host = new if old.program.in_world is None else old
        if opened := host.open_world(world, changes):
            programs = old.program_in(opened), new.program_in(opened)
            found = with_behaviour(found, programs, opened, seed, world, changes, _engine_score)
    except RgpError as error:
        if on_failure is None or world is not None or changes:
            raise
        on_failure(error)
    return Diff(found)


def _world_for(
    to: Language, controller: Controller, world: str | None, changes: Changes
) -> World | None:
    """Mathematics names the controls if it can. A drawing opens only a world that is asked for."""
    return None if to == "dot" and world is None else controller.open_world(world, changes)


def export(
    controller: Controller,
    world: str | None = None,
    changes: Changes = None,
    *,
    to: Language,
    seed: int,
    force: bool,
    options: Options,
    out: Path | None = None,
    overwrite: bool = False,
) -> Export:
    """With `out`, it is saved too. C then has that file's name, unless it is given another."""
    from sexp_rgp.trees.export.exporting import export, export_formula
    from sexp_rgp.trees.export.names import identifier
    from sexp_rgp.trees.export.writing import write_export
    from sexp_rgp.trees.importing.fitting import alone

    opened = _world_for(to, controller, world, changes)
    if out and to == "c" and options.name is None:
        options = options._replace(name=identifier(out.stem))
    if opened is None and to not in WORLDLESS and (formula := alone(controller.program)):
        exported = export_formula(*formula, to, options)
    else:
        program = controller.program_in(opened)
        exported = export(program, opened, to, choose_seed(seed), force, options)
    if out is None:
        return exported
    saved = " and ".join(map(str, write_export(out, exported.text, overwrite)))
    return replace(exported, notes=(*exported.notes, f"Saved as {saved}"))
