"""Code as pieces to show, each marked by whether and how often it was evaluated."""

import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import chain, islice
from typing import NamedTuple

from sexp_rgp.lisp.recording import Recorder
from sexp_rgp.lisp.signature import MISSING
from sexp_rgp.lisp.values import Function
from sexp_rgp.syntax.forms import PREFIXES, Cons, Form, Symbol, operator_of
from sexp_rgp.syntax.printer import brief
from sexp_rgp.views.terminal.learning import number
from sexp_rgp.worlds.lisp.definition import cells

HERE, DEAD, FOLDED, OMITTED = "\u00bb", "\u00d7", "\u2026", "\u22ee"
_LONGEST_ATOM = 200
_CHOICES = ("choice", "choice-1", "choice-2", "choice-4")
# The operators whose arguments may go unevaluated, with the position of the first that can.
_FIRST_BRANCH = {
    **dict.fromkeys(["cond", "and", "or", "progn", *_CHOICES], 1),
    **dict.fromkeys(["if", "when", "unless", "case", "ecase", "let", "let*"], 2),
    **dict.fromkeys(["dolist", "dotimes"], 2),
    "defun": 3,
}
_NUMBERS = (int, float, Fraction)
# Each test of numbers, with what is written between them.
_COMPARISONS = {name: name for name in ("<", ">", "<=", ">=", "=", "/=")} | {"between": "<="}
_AGAINST_ZERO = {"plusp": ">", "minusp": "<", "zerop": "="}
_NOT_CODE = (*PREFIXES.values(), "defmacro")


class Piece(NamedTuple):
    """One of the grammar's terminals, and how to show it."""

    kind: str
    text: str
    style: str = ""
    gutter: str = ""
    form: Form = None  # the list that it opens


class Look(NamedTuple):
    """How to show a list."""

    style: str
    gutter: str = ""
    mark: str = ""
    is_skipped: bool = False


class _Part(NamedTuple):
    form: Form
    is_branch: bool  # it may go unevaluated where its list is evaluated
    outer: Look


def value_text(value: Form, digits: int = 4) -> str:
    if type(value) not in _NUMBERS:
        return brief(value, 16)
    if abs(value) > sys.float_info.max:
        return f"{Decimal(int(value)):.{digits - 1}e}"
    return number(float(value), digits)


class Marker:
    """Turns forms into pieces. A subclass says how each list looks."""

    def __init__(self, starts: Sequence[int]) -> None:
        self.starts = sorted(starts)

    def look(self, form: Cons, is_branch: bool, outer: Look) -> Look:
        raise NotImplementedError

    def remark(self, parent: Cons, position: int, cell: Cons) -> Piece | None:
        """A comment to end the line with, after one element of a list."""
        raise NotImplementedError

    def own_remark(self, form: Cons) -> Piece | None:
        """The same, after a whole list."""
        return None

    def was_reached(self, form: Form) -> bool:
        """Whether the form, or anything in it, was evaluated."""
        if type(form) is not Cons or form.span is None:
            return False
        index = bisect_left(self.starts, form.span.start)
        return index < len(self.starts) and self.starts[index] < form.span.end

    def pieces(self, root: Form, fold: int) -> Iterator[Piece]:
        """Remarks wait for the parentheses that close their line, and then make one comment."""
        remarks: list[str] | None = None
        for piece in chain(self._in_order(root, fold), [None]):
            if piece and piece.kind == "LINE_COMMENT":
                remarks = [*(remarks or ()), *filter(None, [piece.text])]
                continue
            if remarks is not None and not (piece and piece.kind == "CLOSE"):
                yield Piece("LINE_COMMENT", f"; {', '.join(remarks)}" if remarks else "", "cyan")
                remarks = None
            if piece:
                yield piece

    def _in_order(self, root: Form, fold: int) -> Iterator[Piece]:
        waiting = [self._element(_Part(root, True, Look("")), fold)]
        while waiting:
            for item in waiting[-1]:
                if isinstance(item, _Part):
                    waiting.append(self._element(item, fold))
                    break
                yield item
            else:
                waiting.pop()

    def _element(self, part: _Part, fold: int) -> Iterator[Piece | _Part]:
        """A form's pieces, with each of its elements handed back to be taken in turn."""
        form, is_branch, outer = part
        operator = operator_of(form)
        if type(form) is not Cons or operator in _NOT_CODE:
            yield Piece("ATOM", brief(form, _LONGEST_ATOM), outer.style)
            return
        look = self.look(form, is_branch, outer)
        if look.is_skipped and _is_larger(form, fold):
            text = f"{look.mark}({operator or ''} {FOLDED})"
            yield Piece("ATOM", text, look.style, look.gutter, form)
            return
        yield Piece("OPEN", look.mark + "(", look.style, look.gutter, form)
        first_branch = _FIRST_BRANCH.get(operator or "", 10**9)
        first_branch = 1 if operator in (None, "t") and is_branch else first_branch  # a clause
        cell, position = form, 0
        while type(cell) is Cons:
            if cell.car is None and (span := cell.car_span) and span.source.text[span.start] == "(":
                yield Piece("ATOM", "()", look.style)
            else:
                yield _Part(cell.car, position >= first_branch, look)
            if remark := self.remark(form, position, cell):
                yield remark
            cell, position = cell.cdr, position + 1
        if cell is not None:
            yield Piece("ATOM", f". {brief(cell, _LONGEST_ATOM)}", look.style)
        yield Piece("CLOSE", ")", look.style)
        if remark := self.own_remark(form):
            yield remark


class PathMarker(Marker):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__(list(recorder.entered))
        self.recorder = recorder
        self._bindings: set[Cons] = set()  # of each `let` that has been met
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
        if operator in ("let", "let*") and position == 0 and type(cell.cdr) is Cons:
            self._bindings.update(
                each.car for each in cells(cell.cdr.car) if type(each.car) is Cons
            )
        value = self._value(cell)
        if (
            value is MISSING
            or type(value) is Function
            or type(cell.car) in _NUMBERS
            or self._sides(cell.car)
        ):
            return None
        text = value_text(value)
        if parent in self._bindings:
            return Piece("LINE_COMMENT", f"{parent.car} = {text}")
        is_test = position == (operator is not None) and operator in ("if", "when", "unless", None)
        if is_test and cell.cdr is not None:
            return Piece("LINE_COMMENT", f"so {text}" if self._compares(cell.car) else text)
        return None

    def own_remark(self, form: Cons) -> Piece | None:
        return Piece("LINE_COMMENT", sides) if (sides := self._sides(form)) else None

    def _value(self, cell: Cons) -> Form:
        """What an element last came to, or MISSING."""
        if type(cell.car) in _NUMBERS:
            return cell.car
        return self.recorder.values.get(cell.car_span.start, MISSING) if cell.car_span else MISSING

    def _compares(self, test: Form) -> bool:
        """Whether a comparison in the test has a remark, which may not be the test's value."""
        if operator_of(test) in ("and", "or", "not"):
            return any(self._compares(part) for part in test)
        return bool(self._sides(test))

    def _sides(self, form: Form) -> str:
        """A comparison's value and the numbers that it compared, if it was made."""
        operator = operator_of(form) or ""
        sign = _COMPARISONS.get(operator) or _AGAINST_ZERO.get(operator)
        if not sign or not form.span or form.span.start not in self.recorder.values:
            return ""
        values = [*map(self._value, cells(form.cdr)), *([0] if operator in _AGAINST_ZERO else [])]
        if not all(type(value) in _NUMBERS for value in values):
            return ""
        for digits in range(4, 18):  # as many as it takes to tell them apart
            if len(set(texts := [value_text(each, digits) for each in values])) == len(set(values)):
                break
        return f"{brief(self.recorder.values[form.span.start])}: {f' {sign} '.join(texts)}"


class HitMarker(Marker):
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
            return Piece("LINE_COMMENT", "") if cell.cdr and self.was_reached(parent) else None
        return None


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
