"""Defining the current controller, rewriting it, and taking that back."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.lisp.values import Function, Values
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.loading import adopt, read_file
from sexp_rgp.repl.debugger.composing import NAME, start_with_comments
from sexp_rgp.repl.debugger.debugger import Replaced
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, size, symbol
from sexp_rgp.syntax.printer import brief, pretty
from sexp_rgp.syntax.reader import read
from sexp_rgp.syntax.source import Source

GROUP = Group("Controllers")
MAX_UNDO = 100


def program_for(session: Session, given: Form) -> Program:
    """The program that an argument stands for: a file's name, a form, or nil for the current."""
    if given is None:
        return session.workspace.program()
    if type(given) is str:
        return parse_program(read_file(session, given))
    return session.workspace.program_of(given)


def copy_of(form: Form) -> Form:
    """A copy to hand to Lisp code, which may do as it likes with it."""
    return read(pretty(form))


@contextmanager
def undoable(session: Session) -> Iterator[None]:
    """If the block replaces the controller, `undo` brings the old one back."""
    workspace, base = session.workspace, session.workspace.base
    if base is None:
        yield
        return
    debugger = session.debugger
    timeline = debugger.current if debugger.has_controller else None
    replaced = Replaced(workspace.program(), workspace.file, timeline)
    world, origin = session.world, session.world_origin
    try:
        yield
    finally:
        if workspace.base is not base:
            if world is not None and session.world is not world:
                replaced = replaced._replace(world=(world, origin))
            debugger.undo_stack[:] = [*debugger.undo_stack[-MAX_UNDO:], replaced]


def rewrite_controller(session: Session, program: Program) -> None:
    with undoable(session):
        adopt(session, parse_program(Source(NAME, program.source.text), program.folder))


@GROUP.command("form", macro=True)
def defcontroller(session: Session, form: Cons) -> Form:
    """Make FORM the controller, as in (defcontroller (if (< x 3) (mve) (pickmove)))."""
    return call("rgp:set-controller", call("quote", form.cdr.car))


@GROUP.command("form")
def set_controller(session: Session, form: Form) -> int:
    """Make the value of FORM the controller. Gives its size."""
    if type(form) is not Cons:
        raise RgpError(f"a controller is a form such as (pickmove), not {brief(form)}")
    program = parse_program(Source(NAME, as_written(form) + "\n"), Path())
    with undoable(session):
        adopt(session, program)
    if session.loading:  # a file may not choose what a bare (save) writes over
        session.workspace.file = None
    try:
        session.check_controller()
    except RgpError as error:
        session.note(f"the controller cannot run yet: {error.message}")
    return size(form)


def as_written(form: Cons) -> str:
    """The form's text with the comments that it was typed with, unless it has changed since."""
    plain = pretty(form)
    if form.span is None:
        return plain
    text = form.span.text
    return text if ";" in text and "," not in text and pretty(read(text)) == plain else plain


@GROUP.command()
def controller(session: Session) -> Form:
    """The current controller, as a form."""
    base = session.workspace.base
    return copy_of(base.controller) if base else None


@GROUP.command("&optional name")
def source(session: Session, name: Form = None) -> Values:
    """Print the controller with its definitions and comments, as `save` would write it.

    Given a function, or the name of a function, macro, variable or world, print its definition.
    """
    text = as_saved(session).text() if name is None else _definition_text(session, name)
    session.lisp.fresh_line()
    session.lisp.terminal.put(text)
    return Values([])


def _definition_text(session: Session, subject: Form) -> str:
    lisp, world = session.lisp, session.world
    if type(subject) not in (Function, Symbol, str):
        raise RgpError(f"`source` takes a function or a name, as in 'pid, not {brief(subject)}")
    if type(subject) is Function:
        name, is_known = subject.header.name, True
        forms = [subject.header.source if subject.header.origin == "user" else None]
    else:
        name = str(subject).lower()
        forms, is_known = [*session.definitions.of(symbol(name))], bool(lisp.look_up(name))
    texts = [_with_comments(session.definitions.enclosure(form)) for form in forms if form]
    if world and world.model and name in (world.name, world.model.definition.name):
        texts.append(world.model.source.text.rstrip())
    if not texts and is_known:
        raise RgpError(f"`{name}` has no source of yours; (help {name}) explains it")
    if not texts:
        own = [each.name for each in lisp.definitions() if each.source]
        raise RgpError(f"nothing is called `{name}`{did_you_mean(name, own)}")
    return "\n\n".join(texts) + "\n"


def _with_comments(form: Cons) -> str:
    span = form.span
    return span._replace(start=start_with_comments(span)).text if span else pretty(form)


def as_saved(session: Session) -> Program:
    """The controller's own file with the user's changes, or else a program that stands alone."""
    file, program = session.workspace.file, session.workspace.program()
    return file.updated(program, session.world) if file else standalone(session, program)


def standalone(session: Session, program: Program) -> Program:
    return program.with_world(session.world) if session.world else program


@GROUP.command()
def back_code(session: Session) -> Form:
    """Write what was learned into the controller: each choice keeps only its best option."""
    from sexp_rgp.agent import back_coding

    phenotype = session.debugger.timeline().lifetime.phenotype
    open_choices = [choice for choice in phenotype.choices if len(choice.options) > 1]
    fixed = sum(choice.best_option is not None for choice in open_choices)
    if not fixed:
        session.note("no choice has anything to write back; (run) lets them learn")
    else:
        rewrite_controller(session, back_coding.back_code(phenotype))
        session.note(f"fixed {fixed} of {len(open_choices)} choices; (undo) takes that back")
    return controller(session)


@GROUP.command()
def undo(session: Session) -> Form:
    """Bring back the controller from before the last change, with its world and lifetime."""
    debugger = session.debugger
    if not debugger.undo_stack:
        raise RgpError("there is nothing to undo; the controller has not been replaced")
    program, file, timeline, world = debugger.undo_stack.pop()
    if world is not None:
        session.enter_world(world[0])
        session.world_origin = world[1]
    adopt(session, program)
    session.workspace.file = file
    if file:  # a variable may still have the definition that another file gave it
        restored = {span.text for _, span in program.located_definitions}
        file.unasked |= session.workspace.definition_texts() - restored
    if timeline is not None and timeline.program.source.text == program.source.text:
        debugger.resume(timeline)
    return controller(session)
