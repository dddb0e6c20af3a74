"""How numbers, symbols, strings and characters are spelt, for reading and for printing.

A symbol's `name` is its Common Lisp name with the case swapped, so `foo` is named "foo" here.
"""

import math
import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Character, Form, Symbol, is_interned, symbol

MAX_DIGITS = 100_000

_NUMBER = re.compile(
    r"(?P<integer>[+-]?\d++)\.?"
    r"|(?P<numerator>[+-]?\d++)/(?P<denominator>\d++)"
    r"|(?P<mantissa>[+-]?(?:\d*+\.\d++|\d++\.?))(?:[edfsl](?P<exponent>[+-]?\d++))?",
    re.ASCII | re.IGNORECASE,
)
_RADIX = re.compile(r"#(?:b[+-]?[01]+|o[+-]?[0-7]+|x[+-]?[\da-f]+)", re.ASCII | re.IGNORECASE)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_NAME_PART = re.compile(r"\\(.)|\|((?:[^|\\]|\\.)*+)\||([^|\\]+)", re.DOTALL)
_NEEDS_BARS = re.compile(r"""[\s()'`,";|\\]|^#|^\.*$""")
_CHARACTERS = {"space": " ", "newline": "\n", "tab": "\t", "return": "\r", "nul": "\0"}
CHARACTER_NAMES = {text: name.title() for name, text in _CHARACTERS.items()}

# What word processors and PDF viewers put in place of the characters that Lisp needs.
_PASTED = {
    **dict.fromkeys("\u201c\u201d\u201e", 'is a curly quote; type a straight " instead'),
    **dict.fromkeys("\u2018\u2019\u00b4\u2032", "is a curly quote; type a straight ' instead"),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "is a typeset dash; type - instead"),
    **dict.fromkeys("\ufb00\ufb01\ufb02\ufb03\ufb04", "is a ligature; type its letters instead"),
    **dict.fromkeys("\uff08\uff09", "is a wide parenthesis; type a plain one instead"),
    "\u2217": "is a typeset star; type * instead",
    "\u2264": "is a typeset sign; type <= instead",
    "\u2265": "is a typeset sign; type >= instead",
}


class StrayCharacter(RgpError):
    """A character that cannot be meant, at `offset` within its atom."""

    def __init__(self, text: str, offset: int) -> None:
        stray = text[offset]
        code = f"U+{ord(stray):04X} {unicodedata.name(stray, 'control character').lower()}"
        if stray in _PASTED:
            super().__init__(f"`{stray}` {_PASTED[stray]} ({code}, as pasted from a PDF)")
        elif stray == "\0":
            super().__init__("a NUL character: this is binary or UTF-16 text; save it as UTF-8")
        else:
            super().__init__(f"an invisible character ({code}); delete it")
        self.offset = offset


def parse_atom(text: str) -> Form:
    """The atom that a token spells."""
    if text[0] == '"':
        return distinct(_ESCAPED.sub(r"\1", text[1:-1]))
    if text[0] == "#":
        return _parse_dispatch(text)
    if (number := _parse_number(text)) is not None:
        return number
    if not text.strip("."):
        raise RgpError(f"`{text}` is neither a name nor a number")
    name = _parse_name(text)
    return None if name == "nil" else symbol(name)


def distinct(text: str) -> str:
    """The text as a string that is `eql` to no other. Python shares those of one character."""
    return "".join([text, ""])


def _parse_number(text: str) -> Form:
    """The number that the text spells, or None."""
    match = _NUMBER.fullmatch(text)
    if match is None:
        return None
    if match["integer"]:
        return _parse_integer(match["integer"])
    if match["numerator"]:
        denominator = _parse_integer(match["denominator"])
        if denominator == 0:
            raise RgpError("this ratio divides by zero")
        ratio = Fraction(_parse_integer(match["numerator"]), denominator)
        return ratio.numerator if ratio.denominator == 1 else ratio
    number = float(f"{match['mantissa']}e{match['exponent'] or 0}")
    if math.isinf(number):
        raise RgpError("this number is too large for a float, whose limit is about 1.8e308")
    return number


def _parse_integer(digits: str) -> int:
    _check_length(digits)
    if len(digits) < 100:
        return int(digits)
    # Decimal is free of the interpreter-wide cap on the digits that int() and str() convert.
    return int(Decimal(digits))


def _check_length(digits: str) -> None:
    if len(digits.lstrip("+-")) > MAX_DIGITS:
        raise RgpError(f"this number is over the limit of {MAX_DIGITS:,} digits")


def _parse_name(text: str) -> str:
    if "|" not in text and "\\" not in text and _find_stray(text) is None:
        return text.lower()
    parts = []
    for part in _NAME_PART.finditer(text):
        if part[3] is None:
            parts.append(swap_case(part[1] or _ESCAPED.sub(r"\1", part[2])))
            continue
        if (offset := _find_stray(part[3])) is not None:
            raise StrayCharacter(text, part.start() + offset)
        parts.append(part[3].lower())
    return "".join(parts)


def _find_stray(text: str) -> int | None:
    if text.isascii() and text.isprintable():
        return None
    return next((i for i, c in enumerate(text) if c in _PASTED or not c.isprintable()), None)


def _parse_dispatch(text: str) -> Form:
    if text.startswith("#\\"):
        return _parse_character(text[2:])
    if text.startswith("#:"):
        return Symbol(_parse_name(text[2:]))
    if _RADIX.fullmatch(text):
        _check_length(text)
        return int(text[2:], {"b": 2, "o": 8, "x": 16}[text[1].lower()])
    if text.startswith("#."):
        raise RgpError("read-time evaluation with `#.` is not supported")
    raise RgpError(f"`{text[:2]}` is not supported; after # may come ' ( \\ : | b o or x")


def _parse_character(name: str) -> Character:
    if len(name) == 1:
        return Character(name)
    if name.lower() not in _CHARACTERS:
        raise RgpError(f"unknown character name; the names are {', '.join(_CHARACTERS)}")
    return Character(_CHARACTERS[name.lower()])


def swap_case(text: str) -> str:
    """A symbol's name here from its name in Common Lisp, or back."""
    if text.isascii():
        return text.swapcase()
    return "".join(c.swapcase() if c.swapcase().swapcase() == c else c for c in text)


def spell_atom(atom: Form, escape: bool = True) -> str:
    """The atom as `prin1` shows it or, without `escape`, as `princ` does."""
    if type(atom) is Symbol:
        return _spell_symbol(atom) if escape else atom.name.removeprefix(":").lower()
    if atom is None:
        return "nil"
    if type(atom) is int:
        return str(atom if atom.bit_length() < 64 else Decimal(atom))
    if isinstance(atom, float):
        return _spell_float(float(atom))
    if isinstance(atom, str):
        return _enclose(atom, '"') if escape else atom
    if type(atom) is Character:
        name = atom.text if atom.text.isprintable() else CHARACTER_NAMES.get(atom.text, atom.text)
        return f"#\\{name}" if escape else atom.text
    if type(atom) is Fraction:
        return f"{spell_atom(atom.numerator)}/{spell_atom(atom.denominator)}"
    return repr(atom)


def _enclose(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def _spell_symbol(atom: Symbol) -> str:
    prefix = "#:" if not is_interned(atom) else ":" if atom.name.startswith(":") else ""
    name = atom.name[1:] if prefix == ":" else atom.name
    unreadable = _NEEDS_BARS.search(name) or _NUMBER.fullmatch(name) or name != name.lower()
    if unreadable or _find_stray(name) is not None:
        return prefix + _enclose(swap_case(name), "|")
    return prefix + name


def _spell_float(number: float) -> str:
    if not math.isfinite(number):
        return f"#<float {number}>"
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, exponent = decimal_digits(number)
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or 0}e{exponent}"


def decimal_digits(number: float) -> tuple[str, int]:
    """The fewest digits that identify a float, and the power of ten of the first."""
    exact = Decimal(repr(abs(number)))
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    return (digits, exact.adjusted()) if digits else ("0", 0)
