"""Loading, editing and saving."""

import os
from pathlib import Path

from sexp_rgp.agent.program import parse_program
from sexp_rgp.repl.commands.arguments import string
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.controllers import as_saved, program_for, standalone, undoable
from sexp_rgp.repl.commands.loading import load_as_file, load_file
from sexp_rgp.repl.debugger.composing import NAME
from sexp_rgp.repl.debugger.saving import File
from sexp_rgp.repl.session import Session
from sexp_rgp.repl.trust import refusal
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import is_same_file, read_source, write_atomically, write_source
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Source
from sexp_rgp.syntax.streams import reserved_output

GROUP = Group("Files")
BLANK_PROGRAM = "; Definitions come first, and the controller last.\n\n(pickmove)\n"
UNREADABLE = "\0"  # stands for the text of such a file, and no program equals it


@GROUP.command("file")
def load(session: Session, file: Form, permitted: bool) -> bool:
    """Load a file, a run folder or a bundled program. Its controller becomes the current one.

    A .world file's world is entered, and its definitions are then yours to change.
    """
    if not session.loading:
        session.world_origin = None
    return _load(session, string(file, "a file's name"), permitted)


def _load(session: Session, name: str, by_user: bool) -> bool:
    with undoable(session):
        load_file(session, name, by_user)
    return True


@GROUP.command()
def reload(session: Session) -> bool:
    """Load again the last file loaded or saved. The world stays, unless the file changes it."""
    if session.last_loaded is None:
        raise RgpError('no file has been loaded yet; name one, as in (load "mine.sexp")')
    return _load_again(session, session.last_loaded)


def _load_again(session: Session, path: Path) -> bool:
    here = session.loading[-1] if session.loading else Path()
    if path.absolute() != session.last_loaded:
        session.world_origin = None
    return _load(session, os.path.relpath(path, here), by_user=True)


@GROUP.command("&optional file &key form overwrite")
def save(
    session: Session,
    file: Form = None,
    *,
    permitted: bool,
    form: Form = None,
    overwrite: Form = None,
) -> str:
    """Write the controller, or FORM, as a file that `rgp run` needs nothing else for.

    With no name, write only your changes, into the file that it came from. Any other file that
    exists needs :overwrite t.
    """
    if not permitted:
        raise refusal("write a file")
    own = session.workspace.file if form is None else None
    if file is None and own is None:
        raise RgpError('this controller has no file yet; name one, as in (save "mine.sexp")')
    path = own.path if own and file is None else path_of(file)
    if own and is_same_file(own.path, path):
        _save_changes(session, own, overwrite is not None)
    else:
        text = standalone(session, program_for(session, form)).source.text
        source = _saved_like(own, text, path)
        refuse_to_lose(path, source.text, overwrite is not None)
        write_source(path, source)
        if form is None:
            session.workspace.file = File(path.absolute(), source, parse_program(source))
    if form is None:
        session.last_loaded = path.absolute()
    return file or os.path.relpath(path)


def _saved_like(own: File | None, text: str, path: Path) -> Source:
    """A copy has its original's BOM and line ends."""
    if own is None:
        return Source(str(path), text.rstrip() + "\n")
    return own.stored._replace(name=str(path), text=text)


def _save_changes(session: Session, own: File, overwrite: bool) -> None:
    program = as_saved(session)
    source = own.stored._replace(text=program.source.text)
    refuse_to_lose(own.path, source.text, overwrite, own.stored.text)
    write_source(own.path, source)
    own.stored = source
    if own.world_name or own.settings:  # so that a reload sees any later edit to the form
        session.world_origin = write(program.in_world)
    for name in own.overridden(session.workspace.program()):
        session.note(f"the file keeps its own `{name}`; the one in use here is another file's")


def path_of(file: Form) -> Path:
    return Path(os.path.expanduser(string(file, "a file's name")))  # noqa: PTH111  (never raises)


def path_to_write(file: Form, permitted: bool, overwrite: Form) -> Path:
    """For a picture or a trace, whose content is not known beforehand."""
    if not permitted:
        raise refusal("write a file")
    if (path := path_of(file)).exists() and overwrite is None:
        raise RgpError(f"{file} already exists; add :overwrite t to replace it")
    return path


def refuse_to_lose(path: Path, text: str, overwrite: bool, expected: str | None = None) -> None:
    """Refuse a write that would lose text other than what we last saw in the file."""
    if os.path.lexists(path):
        if not path.is_file():
            raise RgpError(f"cannot write {path}: it is not a file")
        if not overwrite and _text_of(path) not in (text, expected):
            reason = "already exists" if expected is None else "has changed since it was loaded"
            raise RgpError(f"{os.path.relpath(path)} {reason}; add :overwrite t to replace it")


def _text_of(path: Path) -> str:
    try:
        return read_source(path.absolute()).text
    except RgpError:
        return UNREADABLE


@GROUP.command("&optional file")
def edit(session: Session, file: Form = None, *, permitted: bool) -> bool:
    """Edit the controller, or a file, in $VISUAL or $EDITOR, and load the result.

    A controller that differs from its file is edited as a copy, which `save` then keeps.
    """
    if not permitted:
        raise refusal("start an editor")
    own = session.workspace.file
    if file is not None:
        path = path_of(file)
    elif own and own.stored.text in _spellings(session, own):
        path = own.path
    elif session.workspace.base is None and session.last_loaded:  # it may have failed to load
        path = session.last_loaded
    else:
        return _edit_a_copy(session)
    _run_editor(path)
    return _load_again(session, path)


def _spellings(session: Session, own: File) -> tuple[str, str]:
    """The file's text without the user's changes to the world, which a reload keeps, and with."""
    program = own.with_forms_of(session.workspace.program())
    return program.source.text, as_saved(session).source.text


def _edit_a_copy(session: Session) -> bool:
    """The copy is deleted only once what was typed in it has become the controller."""
    import shutil
    from tempfile import mkdtemp

    workspace = session.workspace
    text = as_saved(session).source.text if workspace.base else BLANK_PROGRAM
    path = Path(mkdtemp(prefix="rgp-"), "controller.sexp")
    write_atomically(path, workspace.draft or text)
    try:
        _run_editor(path)
        edited, workspace.draft = read_source(path).text, None
        is_changed = workspace.base is None or edited != text
        if is_changed:
            _load_edited(session, edited)
    except BaseException:
        if (left := _text_of(path)) == text and list(path.parent.iterdir()) == [path]:
            shutil.rmtree(path.parent)  # with no change, and no swap file, nothing is lost
        else:
            workspace.draft = None if left == UNREADABLE else left
            session.note(f"your text is kept in {path}")
        raise
    shutil.rmtree(path.parent)
    return is_changed


def _load_edited(session: Session, text: str) -> None:
    base, own = session.workspace.base, session.workspace.file
    folder = own.path.parent if own else base.folder if base else Path()
    session.trust.notice_file()
    with undoable(session):
        session.world_origin = None
        load_as_file(session, Source(NAME, text), folder, (own.path, own.stored) if own else None)
    if session.workspace.base is base:
        raise RgpError("the edited text does not end in a controller; (edit) takes it up again")


def _run_editor(path: Path) -> None:
    import shlex
    import subprocess

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        status = subprocess.call(
            [*shlex.split(editor), str(path.absolute())], stdout=reserved_output()
        )
    except (OSError, ValueError) as error:
        raise RgpError(f"cannot start the editor {write(editor)} ({error}); set $EDITOR") from None
    if status != 0:
        raise RgpError(f"the editor ended with status {status}, so {path} was not loaded")
