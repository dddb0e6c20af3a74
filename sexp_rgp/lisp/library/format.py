"""Values as text: the directives of `format`, and writing to streams at its cost in work."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from sexp_rgp.lisp.errors import LimitError, LispError, WrongType
from sexp_rgp.lisp.library import numerals
from sexp_rgp.lisp.library.arguments import NUMBER_TYPES, as_integer, words
from sexp_rgp.lisp.library.strings import capitalize, downcase, upcase
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Condition, Stream
from sexp_rgp.syntax.atoms import CHARACTER_NAMES
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Character, Form
from sexp_rgp.syntax.printer import write

# A parameter that stands for the next argument, and one for the count of those left.
_NEXT_ARGUMENT = "v"
_ARGUMENTS_LEFT = "#"

_PARAMETER = r"[+-]?[0-9]{1,9}|'.|[vV#]"
_DIRECTIVE = re.compile(
    rf"~((?:{_PARAMETER})?(?:,(?:{_PARAMETER})?){{0,8}})([:@]{{0,2}})(\n\s*|.|\Z)", re.DOTALL
)
_CLOSERS = {"{": "}", "[": "]", "(": ")", "<": ">"}
_SPACE = Character(" ")
_RADIXES = {"d": 10, "b": 2, "o": 8, "x": 16}
_CHARACTER_WORK = 8


class Directive(NamedTuple):
    """One that encloses others has `clauses`, and `ends` holds the ~; or closer after each."""

    letter: str
    parameters: list[Form]
    colon: bool
    at: bool
    clauses: list["Pieces"]
    ends: list["Directive"]


Pieces: TypeAlias = list[str | Directive]


def _parse(lisp: Runtime, control: Form) -> Pieces:
    if type(control) is not str:
        raise WrongType(control, "a format string")
    lisp.spend(len(control) + 50 * control.count("~"))
    top: Pieces = []
    pieces, end = top, 0
    enclosing: list[Directive] = []
    for match in _DIRECTIVE.finditer(control):
        pieces.append(control[end : match.start()])
        end = match.end()
        directive = _directive(match)
        letter = directive.letter
        if letter == "\n":
            indent = match[3][1:] if directive.colon else ""
            pieces.append("\n" + indent if directive.at else indent)
        elif letter in ";}])>":
            _end_clause(enclosing, directive)
        else:
            pieces.append(directive)
            if letter in _CLOSERS:
                directive.clauses.append([])
                enclosing.append(directive)
        pieces = enclosing[-1].clauses[-1] if enclosing else top
    if enclosing:
        opener = enclosing[-1].letter
        raise LispError(f"in this format string, ~{opener} has no ~{_CLOSERS[opener]}")
    return [*top, control[end:]]


def _directive(match: re.Match[str]) -> Directive:
    if not match[3]:
        raise LispError("this format string ends inside a directive; write ~~ for a tilde")
    written = re.findall(rf"({_PARAMETER}|),", match[1] + ",", re.DOTALL) if match[1] else []
    parameters = [_parameter(text) for text in written]
    return Directive(match[3][0].lower(), parameters, ":" in match[2], "@" in match[2], [], [])


def _parameter(text: str) -> Form:
    if text.startswith("'"):
        return Character(text[1])
    return int(text) if text[-1:].isdigit() else text.lower() or None


def _end_clause(enclosing: list[Directive], end: Directive) -> None:
    opener = enclosing[-1].letter if enclosing else ""
    fits = opener in ("[", "<") if end.letter == ";" else _CLOSERS.get(opener) == end.letter
    if not fits:
        raise LispError(f"in this format string, ~{end.letter} is out of place")
    enclosing[-1].ends.append(end)
    if end.letter == ";":
        enclosing[-1].clauses.append([])
    else:
        enclosing.pop()


def printed(lisp: Runtime, value: Form, escape: bool = True) -> str:
    """The value as `prin1` shows it or, without `escape`, as `princ` does."""
    if not escape and type(value) in (str, Condition):
        return value if type(value) is str else str(value.message)
    try:
        text = write(value, escape)
    except RgpError as error:
        raise LimitError(error.message) from None
    lisp.spend(20 + _CHARACTER_WORK * len(text))
    return text


def put(lisp: Runtime, stream: Stream, text: str) -> None:
    lisp.spend(10 + len(text))
    if stream is not lisp.terminal:
        lisp.reserve(stream.length + len(text), 0)
    stream.put(text)


def format_text(lisp: Runtime, control: Form, arguments: list[Form], column: int = 0) -> str:
    """The text that `format` makes, for a line that has already reached this column."""
    stream = Stream(column=column)
    _Formatter(lisp, stream, arguments).run(_parse(lisp, control))
    return "".join(stream.pieces)


class _Formatter:
    """Each directive's method returns true if a ~^ has ended the text that it stands in."""

    def __init__(self, lisp: Runtime, stream: Stream, arguments: list[Form]) -> None:
        self.lisp = lisp
        self.stream = stream
        self.arguments = arguments
        self.position = 0
        self.is_last_sublist = False

    @property
    def left(self) -> int:
        return len(self.arguments) - self.position

    def run(self, pieces: Pieces) -> bool:
        for piece in pieces:
            if isinstance(piece, str):
                self.put(piece)
                continue
            if piece.letter not in _DIRECTIVES:
                known = " ".join(f"~{letter}" for letter in _DIRECTIVES)
                raise LispError(f"the format directive ~{piece.letter} is not one of {known}")
            self.lisp.spend(30)
            if _DIRECTIVES[piece.letter](self, piece):
                return True
        return False

    def put(self, text: str) -> None:
        put(self.lisp, self.stream, text)

    def next(self) -> Form:
        if self.left <= 0:
            raise LispError("this format string needs more arguments than it was given")
        self.position += 1
        return self.arguments[self.position - 1]

    def move_to(self, position: int) -> None:
        if not 0 <= position <= len(self.arguments):
            raise LispError("this format string moves outside its arguments")
        self.position = position

    def parameters(self, directive: Directive, *defaults: Form) -> list[Form]:
        """The directive's parameters. Each default's type is the type wanted; None means int."""
        if len(directive.parameters) > len(defaults):
            raise LispError(f"~{directive.letter} takes at most {len(defaults)} parameters")
        values = list(defaults)
        for index, written in enumerate(directive.parameters):
            value = self.left if written == _ARGUMENTS_LEFT else written
            value = self.next() if written == _NEXT_ARGUMENT else value
            wanted = Character if type(defaults[index]) is Character else int
            if value is not None and type(value) is not wanted:
                kind = "an integer" if wanted is int else "a character"
                raise WrongType(value, f"{kind} as a parameter of ~{directive.letter}")
            if type(value) is int:
                self.lisp.reserve(abs(value))
            values[index] = defaults[index] if value is None else value
        return [value.text if type(value) is Character else value for value in values]

    def object(self, directive: Directive) -> None:
        width, step, least, pad = self.parameters(directive, 0, 1, 0, _SPACE)
        value = self.next()
        is_empty_list = directive.colon and value is None
        text = "()" if is_empty_list else printed(self.lisp, value, directive.letter != "a")
        short = max(0, width - len(text) - least)
        padding = pad * (least + math.ceil(short / max(1, step)) * step)
        self.put(padding + text if directive.at else text + padding)

    def character(self, directive: Directive) -> None:
        if type(value := self.next()) is not Character:
            raise WrongType(value, "a character for ~c")
        if directive.colon:
            self.put(CHARACTER_NAMES.get(value.text, value.text))
        else:
            self.put(printed(self.lisp, value, directive.at))

    def integer(self, directive: Directive) -> None:
        defaults = [0, _SPACE, Character(","), 3]
        if directive.letter == "r":
            radix, width, pad, comma, interval = self.parameters(directive, None, *defaults)
        else:
            width, pad, comma, interval = self.parameters(directive, *defaults)
            radix = _RADIXES[directive.letter]
        value = self.next()
        if radix is None:
            in_words = numerals.ordinal if directive.colon else numerals.cardinal
            text = (numerals.roman if directive.at else in_words)(as_integer(self.lisp, value))
        elif type(value) is int:
            self.lisp.spend(20 * words(value) + words(value) ** 2)
            digits = numerals.in_radix(abs(value), radix)
            text = numerals.grouped(digits, comma, interval) if directive.colon else digits
            text = _sign(value, directive) + text
        else:
            text, width = printed(self.lisp, value, False), 0
        self.put(text.rjust(width, pad))

    def next_float(self, width: int | None) -> float | None:
        """The next argument as a float. Anything that cannot be one is printed as it is."""
        value = self.next()
        if type(value) in NUMBER_TYPES and math.isfinite(value):
            self.lisp.spend(60)
            return float(value)
        self.put(printed(self.lisp, value, False).ljust(width or 0))
        return None

    def fixed(self, directive: Directive) -> None:
        no_mark = Character("")
        width, places, scale, overflow, pad = self.parameters(
            directive, None, None, 0, no_mark, _SPACE
        )
        if (value := self.next_float(width)) is None:
            return
        sign = _sign(value, directive)
        text = numerals.fixed(abs(value), places and max(0, places), min(scale, 999))
        room = math.inf if width is None else width - len(sign)
        if places is None and len(text) > room:
            whole = text.index(".") - text.startswith("0.")
            text = numerals.fixed(abs(value), max(0, int(room) - whole - 1), scale).rstrip("0")
            if text.endswith(".") and len(text) < room:
                text += "0"
        if len(text) > room and text.startswith("0.") and text != "0.":
            text = text[1:]
        overflows = overflow and len(text) > room
        self.put(overflow * width if overflows else (sign + text).rjust(width or 0, pad))

    def exponential(self, directive: Directive) -> None:
        width, places, digits = self.parameters(directive, 0, None, 1)
        if (value := self.next_float(width)) is not None:
            text = numerals.exponential(abs(value), places and max(0, places), max(1, digits))
            self.put((_sign(value, directive) + text).rjust(width))

    def money(self, directive: Directive) -> None:
        places, whole, width, pad = self.parameters(directive, 2, 1, 0, _SPACE)
        if (value := self.next_float(width)) is not None:
            sign = _sign(value, directive)
            text = numerals.fixed(abs(value), max(0, places)).lstrip("0").zfill(whole + 1 + places)
            padding = pad * (width - len(sign + text))
            self.put(sign + padding + text if directive.colon else padding + sign + text)

    def repeat(self, directive: Directive) -> None:
        [count] = self.parameters(directive, 1)
        if directive.letter == "&" and self.stream.column == 0:
            count -= 1
        self.put(("~" if directive.letter == "~" else "\n") * count)

    def tabulate(self, directive: Directive) -> None:
        target, step = self.parameters(directive, 1, 1)
        column = self.stream.column
        if directive.at:
            self.put(" " * (target + (-(column + target) % step if step else 0)))
        elif column < target:
            self.put(" " * (target - column))
        elif step:
            self.put(" " * (step - (column - target) % step))

    def plural(self, directive: Directive) -> None:
        if directive.colon:
            self.move_to(self.position - 1)
        is_one = type(value := self.next()) is int and value == 1
        one, many = ("y", "ies") if directive.at else ("", "s")
        self.put(one if is_one else many)

    def skip(self, directive: Directive) -> None:
        [count] = self.parameters(directive, 0 if directive.at else 1)
        step = -count if directive.colon else count
        self.move_to(count if directive.at else self.position + step)

    def indirect(self, directive: Directive) -> None:
        pieces = _parse(self.lisp, self.next())
        inner = self if directive.at else self.over(self.lisp.items(self.next()))
        inner.run(pieces)

    def over(self, arguments: list[Form]) -> "_Formatter":
        return _Formatter(self.lisp, self.stream, arguments)

    def escape(self, directive: Directive) -> bool:
        first, second = self.parameters(directive, None, None)
        if first is not None:
            return bool(first == (second or 0))
        return self.is_last_sublist if directive.colon else self.left == 0

    def captured(self, pieces: Pieces) -> tuple[str, bool]:
        """The text that the pieces make, held back from the stream, and whether ~^ ended it."""
        outer, self.stream = self.stream, Stream(column=self.stream.column)
        has_ended = self.run(pieces)
        text, self.stream = "".join(self.stream.pieces), outer
        return text, has_ended

    def recase(self, directive: Directive) -> bool:
        text, has_ended = self.captured(directive.clauses[0])
        if directive.colon:
            self.put(upcase(text) if directive.at else capitalize(text))
        else:
            first = next((i + 1 for i, c in enumerate(text) if c.isalnum() and directive.at), 0)
            self.put(upcase(text[:first]) + downcase(text[first:]))
        return has_ended

    def justify(self, directive: Directive) -> None:
        width, _, least, pad = self.parameters(directive, 0, 1, 0, _SPACE)
        texts = [self.captured(clause)[0] for clause in directive.clauses]
        if directive.colon or (len(texts) == 1 and not directive.at):
            texts.insert(0, "")
        if directive.at:
            texts.append("")
        spare = max(width - sum(map(len, texts)), least * (len(directive.clauses) - 1))
        for index, text in enumerate(texts[:-1]):
            gap = spare // (len(texts) - 1 - index)
            self.put(text + pad * gap)
            spare -= gap
        self.put(texts[-1])

    def choose(self, directive: Directive) -> bool:
        clauses, [index] = directive.clauses, self.parameters(directive, None)
        if directive.at:
            if self.next() is None:
                return False
            self.position -= 1
            return self.run(clauses[0])
        if directive.colon:
            index = int(self.next() is not None)
        elif index is None:
            index = as_integer(self.lisp, self.next())
        if 0 <= index < len(clauses):
            return self.run(clauses[index])
        return len(clauses) > 1 and directive.ends[-2].colon and self.run(clauses[-1])

    def iterate(self, directive: Directive) -> None:
        [most] = self.parameters(directive, None)
        body = directive.clauses[0] if any(directive.clauses[0]) else _parse(self.lisp, self.next())
        source = self if directive.at else self.over(self.lisp.items(self.next()))
        turns = 0
        while (source.left or (turns == 0 and directive.ends[0].colon)) and turns != most:
            turns, before = turns + 1, source.position
            self.lisp.spend(4)
            if directive.colon:
                inner = self.over(self.lisp.items(source.next() if source.left else None))
                inner.is_last_sublist = source.left == 0
                inner.run(body)
            elif source.run(body):
                break
            if source.left and source.position == before and most is None:
                raise LispError("this ~{ uses no argument, so it would repeat for ever")


def _sign(number: float, directive: Directive) -> str:
    is_negative = number < 0 or (number == 0 and math.copysign(1, number) < 0)
    return "-" if is_negative else "+" if directive.at else ""


_DIRECTIVES: dict[str, Callable[[_Formatter, Directive], bool | None]] = {
    **dict.fromkeys("asw", _Formatter.object),
    **dict.fromkeys("dboxr", _Formatter.integer),
    **dict.fromkeys("%&~", _Formatter.repeat),
    "c": _Formatter.character,
    "f": _Formatter.fixed,
    "e": _Formatter.exponential,
    "$": _Formatter.money,
    "t": _Formatter.tabulate,
    "p": _Formatter.plural,
    "*": _Formatter.skip,
    "?": _Formatter.indirect,
    "^": _Formatter.escape,
    "(": _Formatter.recase,
    "<": _Formatter.justify,
    "[": _Formatter.choose,
    "{": _Formatter.iterate,
}
