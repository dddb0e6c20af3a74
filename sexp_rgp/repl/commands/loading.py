"""Loading a file: its definitions are made, and its controller, if it has one, becomes current."""

import os
from contextlib import nullcontext
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from sexp_rgp.agent.program import (
    Program,
    bundled_programs,
    parse_program,
    program_of_forms,
    program_path,
)
from sexp_rgp.lisp import toplevel
from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.lisp.interpreter import DEFAULT_WORK
from sexp_rgp.repl.debugger.composing import ENCLOSURES, VARIABLE_DEFINERS
from sexp_rgp.repl.debugger.saving import File
from sexp_rgp.repl.debugger.world_words import COMMON_ACTIONS
from sexp_rgp.repl.defined_world import DefinedWorld
from sexp_rgp.repl.names import definition_of, is_script_command, names_reached
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.fmt import read_lisp
from sexp_rgp.syntax.forms import Cons, Form, call, defined_name, operator_of, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import collector_paused, read_all
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.worlds import is_world_file

MAX_LOAD_DEPTH = 16
# Checking a controller means compiling it, which for a longer text waits until it is run.
MAX_CHECKED_ON_LOAD = 100_000
# A script may run for long, but not for ever, and its memory is bounded with its work.
SCRIPT_WORK = 5 * DEFAULT_WORK

_DEFINERS = ("defun", "defmacro", "defcontroller", *VARIABLE_DEFINERS)
_CHORES = ("load", "print", "princ", "prin1", "pprint", "format", "write", "write-line", "terpri")
_MAX_WRAPPINGS = 16


def read_file(session: Session, name: str) -> Source:
    """The text of a file, run folder or bundled program. A file names others relative to itself."""
    if is_world_file(name):
        raise RgpError(f"{name} is a world, not a program; enter it with (in-world {write(name)})")
    path = _path_of(session, name)
    return _read(session, program_path(path if path.exists() else name))


def _path_of(session: Session, name: str) -> Path:
    return (session.loading[-1] if session.loading else Path()) / Path(name).expanduser()


def _read(session: Session, path: Path) -> Source:
    session.trust.notice_file()
    if path.exists() and not path.is_file():  # a pipe or a device might never end
        raise RgpError(f"cannot load {path}: it is not a file")
    return read_source(path.absolute() if str(path) == "-" else path)


def load_file(session: Session, name: str, by_user: bool) -> None:
    if name.lower().endswith(".world"):
        _load_world(session, _path_of(session, name), by_user)
        return
    source, workspace = read_file(session, name), session.workspace
    path = Path(source.name).absolute()
    is_users = by_user and path not in bundled_programs().values()
    try:
        with nullcontext() if session.loading else workspace.unasked():
            load_as_file(session, source, path.parent, (path, source) if is_users else None)
    finally:
        if by_user:
            session.last_loaded = path


def _load_world(session: Session, path: Path, by_user: bool) -> None:
    """Enter a .world file's world. Its definitions become the prompt's, to be changed there."""
    from sexp_rgp.worlds.catalog import open_world

    source = _read(session, path)
    if by_user:
        session.last_loaded = path.absolute()
    world = open_world(str(path), session.setting_changes, map=source, trusted=False)
    session.defined_world = session.fixed_world = None
    session.enter_world(world)
    with session.trust.withheld(), session.lisp.limit(DEFAULT_WORK), session.muted():
        for form, span in read_all(source):
            if operator_of(form) != "defworld":
                _evaluate(session, form, span)
    _follow(session, world.model.definition.span)
    if (file := session.workspace.file) and not session.loading:
        file.world_name, file.settings = os.path.relpath(path, file.path.parent), {}
    session.debugger.wants_screen = session.on_terminal


def _follow(session: Session, defworld: Span) -> None:
    """Have the world follow the prompt's definitions from now on, if it is this form's."""
    world = session.world
    if world and world.model and world.model.definition.span.text == defworld.text:
        session.defined_world = DefinedWorld(defworld.text, session.definitions, world)


def load_as_file(
    session: Session, source: Source, folder: Path, home: tuple[Path, Source] | None
) -> None:
    """Load a text. If it has a controller, that belongs to `home`: a path, and what is there."""
    workspace, world = session.workspace, session.world
    earlier, before = workspace.file, session.definitions.all() if home else set()
    try:
        _load_source(session, source, folder)
    finally:
        if workspace.base is not None and workspace.base.source is source:
            workspace.file = file = home and _new_file(session, *home, workspace.base, before)
            if file and earlier and file.path == earlier.path and session.world is world:
                file.world_name, file.settings = earlier.world_name, earlier.settings


def _new_file(
    session: Session, path: Path, stored: Source, base: Program, before: set[Form]
) -> File:
    workspace, written = session.workspace, set(base.definitions)
    made = [form for form in session.definitions.all() - before if defined_name(form)]
    # The prompt spells these in its own way, and a later controller may come to need them.
    others = [form.cdr.car for form in made if form not in written or operator_of(form) != "defun"]
    unasked = workspace.definition_texts() | workspace.definition_texts(call("list", *others))
    return File(path, stored, base, set(unasked), {form.cdr.car for form in made})


def _load_source(session: Session, source: Source, folder: Path) -> None:
    if len(session.loading) >= MAX_LOAD_DEPTH:
        raise LimitError(f"loads are nested over {MAX_LOAD_DEPTH} deep; does a file load itself?")
    session.loading.append(folder)
    try:
        with session.trust.withheld(), session.lisp.limit(SCRIPT_WORK):
            _load_forms(session, source, folder)
    finally:
        session.loading.pop()


def adopt(session: Session, program: Program) -> None:
    """Make a program the current controller, and its definitions the prompt's. The world stays."""
    program = parse_program(program.source, program.folder)  # new forms are new definitions
    with session.trust.withheld(), session.lisp.limit(DEFAULT_WORK), session.muted():
        before = session.definitions.all()
        for form, span in program.located_definitions:
            _evaluate(session, form, span)
        own = _made_by(session, program.source, before)
    _make_current(session, program, own)


def _load_forms(session: Session, source: Source, folder: Path) -> None:
    located = read_lisp(source)
    kinds = [operator_of(form) for form, _ in located]
    defworlds = [span for form, span in located if operator_of(form) == "defworld"]
    # A script that has several makes each in turn, as if it were typed.
    naming = ("in-world", "defworld") if len(defworlds) == 1 else ("in-world",)
    if defworlds:
        session.defined_world = session.world_origin = None
    others = [index for index, kind in enumerate(kinds) if kind not in naming]
    last = located.pop(others[-1]) if others else None
    before, commands_before = session.definitions.all(), session.script_commands
    for is_defun, group in groupby(located, lambda each: operator_of(each[0]) == "defun"):
        # Defining makes no garbage, and searching for it would double a large file's load.
        with collector_paused() if is_defun else nullcontext():
            for form, span in group:
                if operator_of(form) not in naming:
                    before |= _load_form(session, form, span)
                elif operator_of(form) == "in-world" or "in-world" not in kinds:
                    _enter_world(session, form, folder)
                if operator_of(form) in naming and defworlds:
                    _follow(session, defworlds[0])
    if last is None:
        return
    has_world = len(others) <= len(located)
    is_declared = operator_of(last[0]) == "defcontroller" and len(list(last[0])) == 2
    if session.script_commands == commands_before and (
        is_declared or _is_controller(session, *last, has_world)
    ):
        located.insert(others[-1], last)
        program = program_of_forms(source, located, folder)
        for span in defworlds:  # whose definitions may have come after it
            _follow(session, span)
        _make_current(session, program, _made_by(session, source, before))
        if len(source.text) <= MAX_CHECKED_ON_LOAD:
            session.check_controller()
    else:
        _evaluate(session, *last)


def _load_form(session: Session, form: Form, span: Span) -> set[Form]:
    """Evaluate one of a file's forms. Gives the definitions that it loaded from other files."""
    before = session.definitions.all() if operator_of(form) == "load" else None
    _evaluate(session, form, span)
    return set() if before is None else session.definitions.all() - before


def _evaluate(session: Session, form: Form, span: Span) -> None:
    session.lisp.evaluate(form, span)
    session.definitions.note(form, span)


def _made_by(session: Session, source: Source, before: set[Form]) -> set[Form]:
    """The new definitions that stand in this source, or that its macros wrote."""
    made = session.definitions.all() - before - {None}
    return {form for form in made if form.span is None or form.span.source is source}


def _make_current(session: Session, program: Program, own: set[Form]) -> None:
    session.workspace.set(
        program, own | {form for form in program.definitions if type(form) is Cons}
    )
    variables = session.lisp.variables
    session.definitions.variables.settle([n for n in variables if variables[n].source in own])
    session.debugger.discard()


def _enter_world(session: Session, form: Cons, folder: Path) -> None:
    """Enter a file's world or --world, unless the file is being reloaded with the same form."""
    origin = write(form)
    if origin != session.world_origin:
        program = replace(Program.of(None), in_world=form, folder=folder)
        name = session.fixed_world or _vouched_for(session, form)
        session.enter_world(program.require_world(name, session.setting_changes))
        session.world_origin = origin


def _vouched_for(session: Session, form: Cons) -> str | None:
    """The current world's name, if the form names the same module's world as the user has."""
    from sexp_rgp.worlds.gym import needs_trust

    world = session.world
    is_same = world is not None and type(form.cdr) is Cons and form.cdr.car == world.base
    return world.name if world and is_same and needs_trust(world.base) else None


def _is_controller(session: Session, form: Form, span: Span, has_world: bool) -> bool:
    """Whether a file's last form is meant to act, and leads to no command of the debugger."""
    lisp, operator = session.lisp, operator_of(form)
    if operator is None:
        return False
    names = names_reached(lisp, [form])
    names = {name for name in names if definition_of(lisp, symbol(name)) is None}
    own = session.world.actions if session.world else ()
    actions = {*COMMON_ACTIONS, *own, *(f"act-{index}" for index in range(len(own)))}
    if names.isdisjoint(actions) and (not has_world or operator in _CHORES):
        return False
    if _is_definition(session, form):
        return False
    names_commands = any(is_script_command(lisp, name) for name in names)
    return not names_commands or not _calls_commands(session, form, span)


def _is_definition(session: Session, form: Form) -> bool:
    """Whether the form ends in a definition, perhaps within a `let` or by way of a macro."""
    for _ in range(_MAX_WRAPPINGS):
        operator = operator_of(form)
        if operator is None or operator in _DEFINERS:
            break
        if operator in ("progn", *ENCLOSURES):
            *_, form = form
        elif definition_of(session.lisp, form.car) is not None:
            form = session.lisp.macroexpand_1(form)[0]
    return operator in _DEFINERS


def _calls_commands(session: Session, form: Form, span: Span) -> bool:
    """As the compiler sees it, since `state` or `step` may well be a local variable."""
    lisp = session.lisp
    waiting, seen = list(toplevel.compile_form(lisp, form, span).references), set()
    while waiting:
        reference = waiting.pop()
        if reference.use == "call" and reference.header is None and reference.name not in seen:
            seen.add(reference.name)
            if function := lisp.operator(reference.name).function:
                if function.header.origin == "host" and is_script_command(
                    lisp, reference.name.name
                ):
                    return True
                waiting += function.header.references
    return False
