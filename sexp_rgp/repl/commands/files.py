"""Loading, editing and saving."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from sexp_rgp.agent.program import bundled_programs
from sexp_rgp.repl.commands import command
from sexp_rgp.repl.commands.controllers import program_for, standalone, undoable
from sexp_rgp.repl.composing import NAME
from sexp_rgp.repl.lisp_values import string
from sexp_rgp.repl.loading import load_file, load_source
from sexp_rgp.repl.trust import refusal
from sexp_rgp.repl.workspace import File
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import read_source, write_atomically
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Source

if TYPE_CHECKING:
    from sexp_rgp.repl.session import Session

BLANK_PROGRAM = "; Definitions come first, and the controller last.\n\n(pickmove)\n"


@command("file")
def load(session: Session, file: Form, permitted: bool) -> bool:
    """Load a file, a run folder or a bundled program. Its controller becomes the current one."""
    session.world_origin = None
    return _load(session, string(file, "a file's name"), permitted)


def _load(session: Session, name: str, by_user: bool) -> bool:
    with undoable(session):
        load_file(session, name, by_user)
    return True


@command()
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


@command("&optional file &key form overwrite")
def save(
    session: Session,
    file: Form = None,
    *,
    permitted: bool,
    form: Form = None,
    overwrite: Form = None,
) -> str:
    """Write the controller, or FORM, as a file that `rgp run` needs nothing else for.

    With no name, to the file that it came from. Any other file that exists needs :overwrite t.
    """
    if not permitted:
        raise refusal("write a file")
    own = _own_file(session)
    if file is None and (own is None or form is not None):
        raise RgpError('this controller has no file yet; name one, as in (save "mine.sexp")')
    path = own.path if own and file is None else path_of(file)
    text = standalone(session, program_for(session, form)).text()
    is_own = own is not None and form is None and own.path.resolve() == path.resolve()
    write_new(path, text, overwrite is not None, own.text if own and is_own else None)
    if form is None:
        session.workspace.file = File(path.absolute(), text)
        session.last_loaded = path.absolute()
    return file or os.path.relpath(path)


def path_of(file: Form) -> Path:
    return Path(os.path.expanduser(string(file, "a file's name")))  # noqa: PTH111  (never raises)


def write_new(path: Path, text: str, overwrite: bool, expected: str | None = None) -> None:
    """Write a file, unless that would lose text other than what we last saw in it."""
    if os.path.lexists(path):
        if not path.is_file():
            raise RgpError(f"cannot write {path}: it is not a file")
        if not overwrite and _text_of(path) not in (text, expected):
            reason = "already exists" if expected is None else "has changed since it was loaded"
            raise RgpError(f"{os.path.relpath(path)} {reason}; add :overwrite t to replace it")
    write_atomically(path, text)


def _text_of(path: Path) -> str:
    try:
        return read_source(path.absolute()).text
    except RgpError:
        return "\0"  # which no program equals


def _own_file(session: Session) -> File | None:
    """The controller's file, unless it is one of ours."""
    file = session.workspace.file
    return None if file and file.path in bundled_programs().values() else file


@command("&optional file")
def edit(session: Session, file: Form = None, *, permitted: bool) -> bool:
    """Edit the controller, or a file, in $VISUAL or $EDITOR, and load the result.

    A controller that differs from its file is edited as a copy, which `save` then keeps.
    """
    if not permitted:
        raise refusal("start an editor")
    own = _own_file(session)
    if file is not None:
        path = path_of(file)
    elif own and own.text in _spellings(session):
        path = own.path
    elif session.workspace.base is None and session.last_loaded:  # it may have failed to load
        path = session.last_loaded
    else:
        return _edit_a_copy(session)
    _run_editor(path)
    return _load_again(session, path)


def _spellings(session: Session) -> tuple[str, str]:
    """The controller's text as it would be if loaded, and if saved."""
    program = session.workspace.program()
    return program.source.text, standalone(session, program).text()


def _edit_a_copy(session: Session) -> bool:
    from tempfile import TemporaryDirectory

    workspace, base = session.workspace, session.workspace.base
    text = standalone(session, workspace.program()).text() if base else BLANK_PROGRAM
    with TemporaryDirectory(prefix="rgp-") as folder:
        path = Path(folder, "controller.sexp")
        write_atomically(path, workspace.draft or text)
        _run_editor(path)
        edited = read_source(path).text
    if base and edited == text:
        workspace.draft = None
        return False
    workspace.draft, session.world_origin = edited, None
    session.trust.notice_file()
    with undoable(session):
        load_source(session, Source(NAME, edited), base.folder if base else Path())
    if workspace.base is base:
        raise RgpError("the edited text does not end in a controller; (edit) takes it up again")
    return True


def _run_editor(path: Path) -> None:
    import shlex
    import subprocess

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        status = subprocess.call([*shlex.split(editor), str(path.absolute())])
    except (OSError, ValueError) as error:
        raise RgpError(f"cannot start the editor {write(editor)} ({error}); set $EDITOR") from None
    if status != 0:
        raise RgpError(f"the editor ended with status {status}, so nothing was loaded")
