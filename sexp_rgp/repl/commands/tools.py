"""Evolving, scoring, simplifying, comparing and exporting a form, a file or the controller."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from sexp_rgp.agent.program import Program
from sexp_rgp.api.controller import Controller
from sexp_rgp.lisp.values import Values
from sexp_rgp.repl.commands.arguments import setting_values, string, whole, word
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.controllers import copy_of, program_for, rewrite_controller, undoable
from sexp_rgp.repl.commands.files import path_of, path_to_write, refuse_to_lose
from sexp_rgp.repl.commands.loading import load_as_file, read_file
from sexp_rgp.repl.debugger.composing import NAME
from sexp_rgp.repl.names import definition_of
from sexp_rgp.repl.session import Session
from sexp_rgp.repl.trust import refusal
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, Symbol, T, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.export import WORLDLESS, Language, Options, language_for
from sexp_rgp.trees.importing import Tool

if TYPE_CHECKING:
    pass

GROUP = Group("Tools")


def _controller_for(session: Session, given: Form) -> Controller:
    """In the prompt's world, or else in that of its file."""
    return Controller(program_for(session, given), session.world)


@GROUP.command("&optional program &key minimal algebraic explain")
def simplify(
    session: Session,
    program: Form = None,
    minimal: Form = None,
    algebraic: Form = None,
    explain: Form = None,
) -> Form:
    """A smaller form that does the same. With no PROGRAM, the controller is replaced by it.

    PROGRAM is a form or a file's name. :minimal t seeks the smallest tree; :explain t lists rules.
    :algebraic t also uses the algebra of real numbers, so the last bits may differ.
    """
    from sexp_rgp.api import jobs
    from sexp_rgp.trees import simplify as simplifier
    from sexp_rgp.views.terminal.simplifying import explanation, summary

    given = _controller_for(session, program)
    is_minimal, is_algebraic = minimal is not None, algebraic is not None
    result: simplifier.SimplifiedForm
    if program is None or type(program) is str:
        result = simplified = jobs.simplify(given, minimal=is_minimal, algebraic=is_algebraic)
        if program is None and simplified.program is not given.program:
            rewrite_controller(session, simplified.program)
    else:
        definitions = given.program.definitions
        result = simplifier.simplify_form(
            program, given.world, definitions, minimal=is_minimal, algebraic=is_algebraic
        )
    for line in [*(explanation(result) if explain else ()), *summary(result).splitlines()]:
        session.note(line)
    return copy_of(result.form)


@GROUP.command("&optional old new")
def diff(session: Session, old: Form = None, new: Form = None) -> list[tuple[Form, Form, Form]]:
    """Show what changed from OLD to NEW, each a form or a file's name. Gives the edits.

    NEW is the controller unless given, and OLD is the controller that (undo) would bring back.
    """
    from sexp_rgp.api import jobs

    def explain(error: RgpError) -> None:
        session.note(f"behaviour is not compared: {error.message}")

    a = _previous(session) if old is None else program_for(session, old)
    b = program_for(session, new)
    texts = _without_world(a), _without_world(b)
    controllers = Controller(a, session.world), Controller(b, session.world)
    found = jobs.diff(texts, controllers, seed=session.seed, on_failure=explain)
    session.draw(found)
    return [
        (symbol(f":{edit.kind.value}"), *(side and side.form for side in (edit.old, edit.new)))
        for edit in found.difference.edits
    ]


def _previous(session: Session) -> Program:
    if not session.debugger.undo_stack:
        raise RgpError('there is no earlier controller; name one, as in (diff "old.sexp")')
    return session.debugger.undo_stack[-1].program


def _without_world(program: Program) -> Source:
    """A form has no `in-world`, and that is no difference from a file. Places stay as they are."""
    text = program.source.text
    if program.in_world is not None:
        _, start, end = program.in_world.span
        text = text[:start] + re.sub(".", " ", text[start:end]) + text[end:]
    return Source(program.source.name, text)


@GROUP.command("file &key tool inputs tree", name="import")
def import_(
    session: Session, file: Form, tool: Form = None, inputs: Form = None, tree: Form = None
) -> Form:
    """Read a tree from DEAP, gplearn, ECJ, lil-gp or scikit-learn, or a formula. Gives its form.

    Its definitions are made, and in a world it becomes the controller. :inputs "x=pos,y=vel" says
    which observation each variable is, :tool whose meanings it has, and :tree which of several.
    """
    from sexp_rgp.api import jobs
    from sexp_rgp.trees.importing.programs import read_inputs

    origin: Any = None if tool is None else word(tool, ":tool", get_args(Tool))
    imported = jobs.import_tree(
        read_file(session, string(file, "a file's name")),
        session.world,
        tool=origin,
        inputs=None if inputs is None else read_inputs(string(inputs, ":inputs")),
        tree=None if tree is None else whole(tree, ":tree"),
    )
    program = imported.program
    if session.world:
        text = _without_world(program).text.lstrip()
        with undoable(session):
            load_as_file(session, Source(NAME, text), Path(), None)
    else:
        for form, span in program.located_definitions:
            session.lisp.evaluate(form, span)
            session.definitions.note(form, span)
    for note in imported.notes:
        session.note(note)
    return copy_of(program.controller)


@GROUP.command("&optional program &key to file name float learning force overwrite")
def export(session: Session, program: Form = None, *, permitted: bool, **keys: Form) -> Form:
    """Print the controller, or PROGRAM, :to :python, :c, :infix, :latex, :dot or :deap, or a :file.

    Its choices are learned and fixed first, unless :learning is t. :force t accepts a loss of
    score from that. C takes a :name for its prefix, and :float t for single precision.
    """
    from sexp_rgp.api import jobs
    from sexp_rgp.trees.export.writing import files_for, write_export

    file, name, to = keys.get("file"), keys.get("name"), keys.get("to")
    if file is not None and not permitted:
        raise refusal("write a file")
    path, given = None if file is None else path_of(file), _controller_for(session, program)
    is_on = {key: keys.get(key) is not None for key in ("float", "learning", "force", "overwrite")}
    name = None if name is None else string(name, ":name")
    options = Options(name, is_on["float"], is_on["learning"])
    language: Any = (
        language_for(options, path) if to is None else word(to, ":to", get_args(Language))
    )
    if language not in WORLDLESS and given.world is None:
        session.require_world()
    exported = jobs.export(
        given, to=language, seed=session.seed, force=is_on["force"], options=options
    )
    for line in exported.report():
        session.note(line)
    if path:
        refuse_to_lose(path, files_for(path, exported.text)[path], is_on["overwrite"])
        write_export(path, exported.text, overwrite=True)
        return file
    session.lisp.fresh_line()
    session.lisp.terminal.put(exported.text)
    return Values([])


@GROUP.command("&rest programs &key episodes seed workers")
def evaluate(session: Session, *programs: Form, **keys: Form) -> list[dict[str, Any]]:
    """Score the controller, or PROGRAMS, on the same fresh episodes. Gives each one's figures.

    Each is a form, a file's name, or t for the controller, and is compared with the first.
    :episodes is the count in all, 1,000 by default.
    """
    from sexp_rgp.api import jobs
    from sexp_rgp.api.launching import Launch

    named = _named_controllers(session, programs)
    episodes = _count(keys, "episodes")
    session.lisp.fresh_line()
    launch = Launch(_count(keys, "workers"))
    found = jobs.evaluate(named, episodes=episodes, seed=_seed(session, keys), launch=launch)
    session.draw(found)
    shown = ("mean_return", "standard_error", "low", "high", "fitness", "terminated", "difference")
    summaries = [program.summary() for program in found.programs]
    return [{key: summary[key] for key in shown if key in summary} for summary in summaries]


def _named_controllers(session: Session, programs: Sequence[Form]) -> list[tuple[str, Controller]]:
    """Each is a form, a file's name, or t for the controller, which is the default."""
    from sexp_rgp.trees.diff.naming import with_own_names

    named = []
    for given in programs or [T]:
        program = program_for(session, None if given is T else given)
        world = session.world and with_own_names(session.world, program)
        named.append((_label(given), Controller(program, world)))
    if not any(controller.world for _, controller in named):
        session.require_world()
    return named


@GROUP.command("&rest programs-and-signals &key file overwrite seed")
def plot(session: Session, *given: Form, permitted: bool, **keys: Form) -> Form:
    """Draw signals against time, for a new lifetime's last episode: (plot 'setpoint+tacho 'volts).

    Symbols name signals, or are 'all or 'q-values. Forms, files' names and t (the controller) are
    programs to overlay. A :file is a .png, .svg or .pdf picture to write.
    """
    from sexp_rgp.api.showing import show

    signals = [each.name for each in given if type(each) is Symbol and each is not T]
    programs = [each for each in given if type(each) is not Symbol or each is T]
    named, file = _named_controllers(session, programs), keys.get("file")
    path = None if file is None else path_to_write(file, permitted, keys.get("overwrite"))
    shown = show(named, signals=signals, seed=_seed(session, keys))
    if path:
        shown.save(path)
        return file
    session.draw(shown)
    return Values([])


def _label(given: Form) -> str:
    if given is None or given is T:
        return "controller"
    return given if type(given) is str else brief(given, 24)


def _seed(session: Session, keys: dict[str, Form]) -> int:
    return session.seed if keys.get("seed") is None else whole(keys["seed"], "a seed")


def _count(keys: dict[str, Form], key: str) -> int | None:
    return None if keys.get(key) is None else whole(keys[key], f":{key}", 1)


@GROUP.command(
    "&key from seed time-limit search paper workers vocabulary teacher out &allow-other-keys"
)
def evolve(session: Session, others: dict[str, Form], permitted: bool, **keys: Form) -> Form:
    """Evolve a controller for this world. The champion is the value, and becomes the controller.

    :from is t for the current controller, a form or a file's name. :vocabulary is a file, or a
    list of your functions' names. :teacher is an .onnx or .csv file, or "python:MODULE:NAME".
    Other keywords are settings, such as :generations. Ctrl-C keeps the best so far. Only :out
    writes a run folder.
    """
    from sexp_rgp.api import searches
    from sexp_rgp.api.launching import Launch
    from sexp_rgp.search.catalog import SEARCHES
    from sexp_rgp.worlds.catalog import with_settings

    if keys.get("out") is not None and not permitted:
        raise refusal("write a run folder")
    teacher = None if keys.get("teacher") is None else string(keys["teacher"], ":teacher")
    if teacher and teacher.lower().startswith("python:") and not permitted:
        raise refusal("import a teacher")
    search = None if keys.get("search") is None else word(keys["search"], ":search", (*SEARCHES,))
    session.lisp.fresh_line()
    found = searches.evolve(
        with_settings(session.require_world(), setting_values(others, permitted)),
        others,
        seed=_seed(session, keys),
        search=search,
        paper=keys.get("paper") is not None,
        starters=_starters(session, keys.get("from")),
        vocabulary=_vocabulary(session, keys.get("vocabulary")),
        teacher=teacher,
        out=None if keys.get("out") is None else path_of(keys["out"]),
        time_limit=_seconds(keys.get("time_limit")),
        launch=Launch(_count(keys, "workers")),
    )
    session.draw(found)
    champion = found.best.program
    rewrite_controller(session, champion)
    session.workspace.file = None
    return copy_of(champion.controller)


@GROUP.command("&key only seed time-limit workers out &allow-other-keys")
def tune(session: Session, others: dict[str, Form], permitted: bool, **keys: Form) -> Form:
    """Tune the controller's numbers for this world. Gives its fitness, and what that was before.

    :only is a name or a list of names, as in '(*kp* *ki*). Other keywords are settings. (undo)
    brings back the old numbers, and (save) writes the new ones.
    """
    from sexp_rgp.api import searches
    from sexp_rgp.api.launching import Launch
    from sexp_rgp.worlds.catalog import with_settings

    if keys.get("out") is not None and not permitted:
        raise refusal("write a run folder")
    only = keys.get("only")
    names = [only] if type(only) in (Symbol, str) else session.lisp.items(only)
    session.lisp.fresh_line()
    found = searches.tune(
        session.workspace.program(),
        with_settings(session.require_world(), setting_values(others, permitted)),
        others,
        only=[str(name) for name in names],
        seed=_seed(session, keys),
        out=None if keys.get("out") is None else path_of(keys["out"]),
        time_limit=_seconds(keys.get("time_limit")),
        launch=Launch(_count(keys, "workers")),
    )
    session.draw(found)
    if not found.kept_original:
        rewrite_controller(session, found.best.program)
    return Values([x if math.isfinite(x) else None for x in (found.fitness, found.start_fitness)])


def _starters(session: Session, given: Form) -> tuple[Program, ...]:
    if given is None:
        return ()
    is_current = given is T or given is symbol(":current")
    return (program_for(session, None if is_current else given),)


def _vocabulary(session: Session, given: Form) -> Program | None:
    if given is None or type(given) is str:
        return None if given is None else program_for(session, given)
    for name in session.lisp.items(given):
        if type(name) is not Symbol or definition_of(session.lisp, name) is None:
            raise RgpError(f":vocabulary names functions of yours, and {brief(name)} is not one")
    *others, last = session.workspace.program_of(given).definitions
    return Program.of(last, others)


def _seconds(given: Form) -> float | None:
    if given is not None and type(given) not in (int, float, Fraction):
        raise RgpError(f":time-limit is a number of seconds, not {brief(given)}")
    return None if given is None else float(given)
