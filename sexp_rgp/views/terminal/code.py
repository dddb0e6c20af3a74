"""A program's code with what was evaluated marked, in colour and in characters alike."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.recording import Recorder
from sexp_rgp.syntax.forms import Form, operator_of
from sexp_rgp.syntax.layout import Outline, lay_out
from sexp_rgp.syntax.wording import counted
from sexp_rgp.views.terminal.code_marks import HERE, OMITTED, HitMarker, Marker, PathMarker, Piece

# Try leaving untaken subtrees of up to this many nodes unfolded, until the program fits.
_FOLDS = (10**9, 24, 8, 3)


def path_lines(program: Program, recorder: Recorder, width: int, height: int) -> list[Text]:
    """The latest run through the code, with as much of the rest folded as makes it fit."""
    marker = PathMarker(recorder)
    for forms, fold, left_out in _ever_smaller(program, marker, height):
        note = f"{OMITTED} {counted(left_out, 'outer form')} left out"
        heading = [Text(note, "dim")] if left_out else []
        room = height - len(heading)
        pieces = _first_pieces(marker, forms, fold, width * room // 2, room)
        if pieces is not None and len(rows := _rows(pieces, width)) <= room:
            return heading + _styled(rows, pieces)
        if not marker.starts:  # nothing has run yet, so folding would hide it all
            pieces = _opening(marker, program.controller, width * room // 2)
            break
    else:
        pieces = [piece for form in forms for piece in marker.pieces(form, fold)]
    return heading + _window(_styled(_rows(pieces, width), pieces), room)


def _opening(marker: Marker, form: Form, most: int) -> list[Piece]:
    """The form's first pieces, with the lists that they leave open closed."""
    pieces = list(islice(marker.pieces(form, _FOLDS[0]), most))
    unclosed = sum((piece.kind == "OPEN") - (piece.kind == "CLOSE") for piece in pieces)
    return pieces + [Piece("CLOSE", ")")] * unclosed


def _ever_smaller(
    program: Program, marker: PathMarker, height: int
) -> Iterator[tuple[list[Form], int, int]]:
    """The forms to show, how much to fold, and how many of the path's outer forms to leave out."""
    called = [form for form in program.definitions if marker.was_reached(form)]
    for fold in _FOLDS:
        yield [*called, program.controller], fold, 0
    stack = marker.recorder.stack
    for outer in range(max(1, len(stack) - height // 2), len(stack)):
        root, inner = stack[outer][0], Marker([span.start for _, span in stack[outer:]])
        others = [form for form in called if inner.was_reached(form) and not _holds(form, root)]
        yield [*others, root], _FOLDS[-1], outer


def _first_pieces(
    marker: Marker, forms: list[Form], fold: int, most: int, most_lines: int
) -> list[Piece] | None:
    """The forms' pieces, or None as soon as it is plain that they will not fit."""
    pieces = []
    for form in forms:
        for piece in marker.pieces(form, fold):
            pieces.append(piece)
            most_lines -= piece.kind == "LINE_COMMENT"
            if len(pieces) > most or most_lines <= 0:
                return None
    return pieces


def hit_lines(
    program: Program, recorder: Recorder, width: int, fold: bool
) -> tuple[list[Text], list[Form]]:
    """All the code, with how often each line was evaluated, and the forms that those count.

    Dead branches are marked.
    """
    functions = [form for form in program.definitions if operator_of(form) == "defun"]
    marker, limit = HitMarker(recorder), _FOLDS[2] if fold else _FOLDS[0]
    forms = [*functions, program.controller]
    pieces = [piece for form in forms for piece in marker.pieces(form, limit)]
    rows = _rows(pieces, width)
    marked = map(_marked, _placed(rows, pieces))
    return _styled(rows, pieces), [piece.form for piece in marked if piece]


def _holds(outer: Form, inner: Form) -> bool:
    return bool(outer.span.start <= inner.span.start < outer.span.end)


def _margin(pieces: list[Piece]) -> int:
    return max(len(piece.gutter) for piece in pieces) or 1


def _rows(pieces: list[Piece], width: int) -> list[str]:
    outline, room = Outline(), max(width - _margin(pieces) - 1, 20)
    for piece in pieces:
        outline.add(piece.kind, piece.text)
    text = "".join((" " if box.is_comment else "\n") + lay_out(box, room) for box in outline.forms)
    remarks = {piece.text for piece in pieces if piece.kind == "LINE_COMMENT"}
    rows = []
    for row in filter(None, map(str.rstrip, text.split("\n"))):
        code, mark, remark = row.rpartition(" ; ")
        if len(row) > room and code.strip() and f"; {remark}" in remarks:  # it would be cut off
            indent = min(len(code) - len(code.lstrip()) + 3, room - len(mark + remark))
            rows += [code, " " * indent + mark + remark]
        else:
            rows.append(row)
    return rows


def _placed(rows: list[str], pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Each row as its pieces and the spaces between them. Their words are the pieces, in order."""
    shown = (piece for piece in pieces if piece.text)
    for row in rows:
        parts, done = [], 0
        while done < len(row):
            piece = next(shown)
            start = row.find(piece.text, done)
            parts += [Piece("SPACE", row[done:start]), piece]
            done = start + len(piece.text)
        yield parts


def _marked(line: list[Piece]) -> Piece | None:
    """The piece whose gutter is the line's."""
    return next((piece for piece in line if piece.gutter), None)


def _styled(rows: list[str], pieces: list[Piece]) -> list[Text]:
    """The rows, each beside its gutter."""
    lines, margin = [], _margin(pieces)
    for parts in _placed(rows, pieces):
        line = Text.assemble(*((piece.text, piece.style) for piece in parts))
        gutter = marked.gutter if (marked := _marked(parts)) else ""
        heading = (gutter.rjust(margin) + " ", "dim" if gutter == "0" else "bold yellow")
        lines.append(Text.assemble(heading, line, no_wrap=True, overflow="ellipsis"))
    return lines


def _window(lines: list[Text], height: int) -> list[Text]:
    """As many lines as fit, around the one where the run is."""
    here = next((index for index, line in enumerate(lines) if HERE in line.plain), 0)
    room = max(height - 1, 1)
    first = max(0, min(here - room // 2, len(lines) - room))
    return [*lines[first : first + room], Text(f"{OMITTED} (source) shows it all", "dim")]
