"""A program's code with what was evaluated marked, in colour and in characters alike."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rich.text import Text

from sexp_rgp.agent.program import Program
from sexp_rgp.agent.recording import Recorder
from sexp_rgp.syntax.forms import PREFIXES, Cons, Form, Symbol, operator_of
from sexp_rgp.syntax.layout import Outline, lay_out
from sexp_rgp.syntax.printer import brief

HERE, DEAD, FOLDED, OMITTED = "\u00bb", "\u00d7", "\u2026", "\u22ee"
# Try leaving untaken subtrees of up to this many nodes unfolded, until the program fits.
_FOLDS = (10**9, 24, 8, 3)
_LONGEST_ATOM = 200
_CHOICES = ("choice", "choice-1", "choice-2", "choice-4")
# The operators whose arguments may go unevaluated, with the position of the first that can.
_FIRST_BRANCH = {
    **dict.fromkeys(["cond", "and", "or", "progn", *_CHOICES], 1),
    **dict.fromkeys(["if", "when", "unless", "case", "ecase", "let", "let*"], 2),
    **dict.fromkeys(["dolist", "dotimes", "defun"], 2),
}
_NOT_CODE = (*PREFIXES.values(), "defmacro")


class Piece(NamedTuple):
    """One of the grammar's terminals, and how to show it."""

    kind: str
    text: str
    style: str = ""
    gutter: str = ""


class Look(NamedTuple):
    """How to show a list."""

    style: str
    gutter: str = ""
    mark: str = ""
    is_skipped: bool = False


class _Marker:
    """Turns forms into pieces. A subclass says how each list looks."""

    def __init__(self, starts: Sequence[int]) -> None:
        self.starts = sorted(starts)

    def look(self, form: Cons, is_branch: bool, outer: Look) -> Look:
        raise NotImplementedError

    def remark(self, parent: Cons, position: int, cell: Cons) -> Piece | None:
        """A comment to end the line with, after one element of a list."""
        raise NotImplementedError

    def was_reached(self, form: Form) -> bool:
        """Whether the form, or anything in it, was evaluated."""
        if type(form) is not Cons or form.span is None:
            return False
        index = bisect_left(self.starts, form.span.start)
        return index < len(self.starts) and self.starts[index] < form.span.end

    def pieces(self, root: Form, fold: int) -> Iterator[Piece]:
        waiting = [self._element(root, True, Look(""), fold)]
        while waiting:
            for item in waiting[-1]:
                if type(item) is not Piece:
                    waiting.append(self._element(*item, fold))
                    break
                yield item
            else:
                waiting.pop()

    def _element(
        self, form: Form, is_branch: bool, outer: Look, fold: int
    ) -> Iterator[Piece | tuple[Form, bool, Look]]:
        """A form's pieces, with each of its elements handed back to be taken in turn."""
        operator = operator_of(form)
        if type(form) is not Cons or operator in _NOT_CODE:
            yield Piece("ATOM", brief(form, _LONGEST_ATOM), outer.style)
            return
        look = self.look(form, is_branch, outer)
        if look.is_skipped and _is_larger(form, fold):
            text = f"{look.mark}({operator or ''} {FOLDED})"
            yield Piece("ATOM", text, look.style, look.gutter)
            return
        yield Piece("OPEN", look.mark + "(", look.style, look.gutter)
        first_branch = _FIRST_BRANCH.get(operator or "", 10**9) + (operator == "defun")
        first_branch = 1 if operator in (None, "t") and is_branch else first_branch  # a clause
        cell, position = form, 0
        while type(cell) is Cons:
            yield cell.car, position >= first_branch, look
            if cell.cdr is not None and (remark := self.remark(form, position, cell)):
                yield remark
            cell, position = cell.cdr, position + 1
        if cell is not None:
            yield Piece("ATOM", f". {brief(cell, _LONGEST_ATOM)}", look.style)
        yield Piece("CLOSE", ")", look.style)


class _PathMarker(_Marker):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__(list(recorder.entered))
        self.recorder = recorder
        self.here = recorder.stack[-1][1].start if recorder.stack else None

    def look(self, form: Cons, is_branch: bool, outer: Look) -> Look:
        start = form.span.start if form.span else -1
        if start == self.here:
            return Look("bold reverse", ">", HERE)
        if start in self.recorder.entered:
            value = self.recorder.values.get(start, "")
            return Look(
                "red" if value is None else "green" if type(value) is Symbol else "bold", ">"
            )
        if self.was_reached(form) or not is_branch:
            return Look(outer.style)
        return Look("dim" if self.starts else "", is_skipped=True)

    def remark(self, parent: Cons, position: int, cell: Cons) -> Piece | None:
        operator = operator_of(parent)
        is_test = position == (operator is not None) and operator in ("if", "when", "unless", None)
        if is_test and cell.car_span and cell.car_span.start in self.recorder.values:
            value = brief(self.recorder.values[cell.car_span.start], 16)
            return Piece("LINE_COMMENT", f"; {value}", "cyan")
        return None


class _HitMarker(_Marker):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__(list(recorder.hits))
        self.hits = recorder.hits

    def look(self, form: Cons, is_branch: bool, outer: Look) -> Look:
        if outer.is_skipped:
            return Look("dim", "0", is_skipped=True)
        if is_branch and not self.was_reached(form):
            return Look("dim", "0", DEAD, is_skipped=True)
        count = self.hits.get(form.span.start if form.span else -1)
        return Look("", f"{count:,}" if count else "")

    def remark(self, parent: Cons, position: int, cell: Cons) -> Piece | None:
        """Each branch has a line of its own, and so a count of its own."""
        operator = operator_of(parent)
        if operator in _CHOICES or (position and operator in ("if", "when", "unless")):
            return Piece("LINE_COMMENT", "") if self.was_reached(parent) else None
        return None


def path_lines(program: Program, recorder: Recorder, width: int, height: int) -> list[Text]:
    """The latest run through the code, with as much of the rest folded as makes it fit."""
    marker = _PathMarker(recorder)
    called = [form for form in program.definitions if marker.was_reached(form)]
    tries = [([*called, program.controller], fold, 0) for fold in _FOLDS]
    # A path that is too long by itself is shown from further in.
    stack = [form for form, _ in recorder.stack]
    for outer in range(max(1, len(stack) - height // 2), len(stack)):
        later = _Marker([span.start for _, span in recorder.stack[outer:]])
        others = [
            form for form in called if later.was_reached(form) and not _holds(form, stack[outer])
        ]
        tries.append(([*others, stack[outer]], _FOLDS[-1], outer))
    for forms, fold, outer in tries:
        heading = [Text(f"{OMITTED} inside {outer:,} more", "dim")] * bool(outer)
        lines = _lines(marker, forms, fold, width, most_pieces=height * width // 2)
        if lines and len(heading) + len(lines) <= height:
            return heading + lines
    return heading + _window(
        _lines(marker, forms, fold, width, 200 * height), height - len(heading)
    )


def hit_lines(program: Program, recorder: Recorder, width: int, fold: bool) -> list[Text]:
    """All the code, with how often each line was evaluated. Dead branches are marked."""
    functions = [form for form in program.definitions if operator_of(form) == "defun"]
    return _lines(_HitMarker(recorder), [*functions, program.controller], _FOLDS[2 * fold], width)


def _holds(outer: Form, inner: Form) -> bool:
    return bool(outer.span.start <= inner.span.start < outer.span.end)


def _is_larger(form: Form, limit: int) -> bool:
    """Whether the form has over `limit` nodes, found without looking at more than that."""
    if form.span is not None and form.span.end - form.span.start <= limit:
        return False
    count, waiting = 0, [form]
    while waiting and count <= limit:
        if type(form := waiting.pop()) is Cons:
            waiting.extend(islice(form, limit + 1))
        else:
            count += 1
    return count > limit


def _lines(
    marker: _Marker, forms: list[Form], fold: int, width: int, most_pieces: int | None = None
) -> list[Text]:
    """The forms laid out beside a gutter; nothing if they have too many pieces."""
    all_pieces = (piece for form in forms for piece in marker.pieces(form, fold))
    pieces = list(islice(all_pieces, most_pieces))
    if len(pieces) == most_pieces:
        return []
    margin = max(len(piece.gutter) for piece in pieces) or 1
    outline = Outline()
    for piece in pieces:
        outline.add(piece.kind, piece.text)
    text = "\n".join(lay_out(node, max(width - margin - 1, 20)) for node in outline.forms)
    shown = (piece for piece in pieces if piece.text)
    return [_styled(row, shown, margin) for row in text.split("\n") if row.strip()]


def _styled(row: str, pieces: Iterator[Piece], margin: int) -> Text:
    """One row of the layout, whose words are the next of these pieces."""
    row, done, gutter = row.rstrip(), 0, ""
    line = Text()
    while done < len(row):
        piece = next(pieces)
        start = row.find(piece.text, done)
        line.append(row[done:start])
        line.append(piece.text, piece.style)
        done, gutter = start + len(piece.text), gutter or piece.gutter
    heading = (gutter.rjust(margin) + " ", "dim" if gutter == "0" else "bold yellow")
    return Text.assemble(heading, line, no_wrap=True, overflow="ellipsis")


def _window(lines: list[Text], height: int) -> list[Text]:
    """As many lines as fit, around the one where the run is."""
    here = next((index for index, line in enumerate(lines) if HERE in line.plain), 0)
    room = max(height - 1, 1)
    first = max(0, min(here - room // 2, len(lines) - room))
    return [*lines[first : first + room], Text(f"{OMITTED} (source) shows it all", "dim")]
