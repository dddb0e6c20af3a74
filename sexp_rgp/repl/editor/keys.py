"""Key bindings: an Enter that knows about parentheses, and keys that step."""

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from sexp_rgp.repl.editor.cursor import indentation, is_unfinished

STEPPING_KEYS = {
    "f5": "(back-expr)",
    "f6": "(step-expr)",
    "f7": "(back)",
    "f8": "(step)",
    "f9": "(continue)",
}


def key_bindings(buffer: Buffer) -> KeyBindings:
    keys = KeyBindings()
    editing = has_focus(DEFAULT_BUFFER)
    at_margin = Condition(lambda: not buffer.document.current_line_before_cursor.strip())

    @keys.add("enter", filter=editing)
    def _enter(event: KeyPressEvent) -> None:
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif is_unfinished(buffer.text):
            _new_line(buffer)
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter", filter=editing)
    def _force_new_line(event: KeyPressEvent) -> None:
        _new_line(buffer)

    @keys.add("tab", filter=editing & at_margin)
    def _indent(event: KeyPressEvent) -> None:
        buffer.delete_before_cursor(len(buffer.document.current_line_before_cursor))
        _start_line(buffer, "")

    def step(event: KeyPressEvent) -> None:
        buffer.document = Document(STEPPING_KEYS[event.key_sequence[0].key])
        buffer.validate_and_handle()

    for key in STEPPING_KEYS:
        keys.add(key, filter=editing & Condition(lambda: not buffer.text))(step)
    return keys


def _new_line(buffer: Buffer) -> None:
    _start_line(buffer, "\n")


def _start_line(buffer: Buffer, line_end: str) -> None:
    before, after = buffer.document.text_before_cursor, buffer.document.current_line_after_cursor
    if column := indentation(before + line_end):
        buffer.delete(len(after) - len(after.lstrip()))
    buffer.insert_text(line_end + " " * column)
