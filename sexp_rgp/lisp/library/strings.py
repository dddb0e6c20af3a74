"""Characters and strings, which cannot be changed once made, and reading from them."""

import re
import sys
from collections.abc import Callable
from itertools import pairwise
from string import ascii_uppercase, digits

from sexp_rgp.lisp.errors import LimitError, LispError, WrongType
from sexp_rgp.lisp.inline import COMPARISONS
from sexp_rgp.lisp.library.arguments import Options, bounds
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.library.sequences import elements, like
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Values, truth
from sexp_rgp.syntax.atoms import CHARACTER_NAMES, MAX_DIGITS
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Character, Form
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source

DIGITS = digits + ascii_uppercase
# What it costs to read a character of source.
READING_WORK = 15

# Each comparison's sign, and its name where letter case is ignored.
_CASE_BLIND_NAMES = {
    "=": "equal",
    "/=": "not-equal",
    "<": "lessp",
    ">": "greaterp",
    "<=": "not-greaterp",
    ">=": "not-lessp",
}


def _recase(text: str, change: Callable[[str], str]) -> str:
    """The text in another case, letter for letter, so that its length stays the same."""
    if text.isascii():
        return change(text)
    return "".join(new if len(new := change(old)) == 1 else old for old in text)


def capitalize(text: str) -> str:
    return re.sub(
        r"[^\W_]+", lambda word: _recase(word[0][0], str.upper) + word[0][1:], downcase(text)
    )


def upcase(text: str) -> str:
    return _recase(text, str.upper)


def downcase(text: str) -> str:
    return _recase(text, str.lower)


def digits_of(radix: int) -> str:
    if not 2 <= radix <= len(DIGITS):
        raise WrongType(radix, f"a radix from 2 to {len(DIGITS)}")
    return DIGITS[:radix]


def _char_comparison(sign: str, case_blind: bool) -> Code:
    def compare(lisp: Runtime, first: Character, others: list[Character]) -> Form:
        texts = [each.text.upper() if case_blind else each.text for each in [first, *others]]
        pairs = pairwise(sorted(texts) if sign == "/=" else texts)
        return truth(all(COMPARISONS[sign](a, b) for a, b in pairs))

    return compare


for _sign, _name in _CASE_BLIND_NAMES.items():
    _parameters, _help = "character &rest characters", f"Compare characters as {_sign} does numbers"
    define(f"char{_sign}", _parameters, f"{_help}.", _char_comparison(_sign, False))
    define(f"char-{_name}", _parameters, f"{_help}, in either case.", _char_comparison(_sign, True))


def _test(holds: Callable[[str], bool]) -> Code:
    return lambda lisp, character: truth(holds(character.text))


define("alpha-char-p", "character", "Whether it is a letter.", _test(str.isalpha))
define("alphanumericp", "character", "Whether it is a letter or a digit.", _test(str.isalnum))
define("upper-case-p", "character", "Whether it is a capital letter.", _test(str.isupper))
define("lower-case-p", "character", "Whether it is a small letter.", _test(str.islower))
define(
    "both-case-p", "character", "Whether it has another case.", _test(lambda c: c != c.swapcase())
)
define("char-name", "character", "Its name, or nil.", lambda lisp, c: CHARACTER_NAMES.get(c.text))
define("char-upcase", "character", "Its upper case.", lambda _, c: Character(upcase(c.text)))
define("char-downcase", "character", "Its lower case.", lambda _, c: Character(downcase(c.text)))
define("char-code", "character", "The character's Unicode number.", lambda lisp, c: ord(c.text))


@builtin("code-char", "index", "The character with this Unicode number.")
def _code_char(lisp: Runtime, code: int) -> Form:
    if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF:
        raise WrongType(code, "the number of a Unicode character")
    return Character(chr(code))


@builtin("digit-char-p", "character &optional (radix 10)", "The digit's value, or nil.")
def _digit_char_p(lisp: Runtime, character: Character, radix: int) -> Form:
    value = digits_of(radix).find(character.text.upper())
    return None if value < 0 else value


@builtin("digit-char", "index &optional (radix 10)", "The digit with this value, or nil.")
def _digit_char(lisp: Runtime, value: int, radix: int) -> Form:
    return Character(digits_of(radix)[value]) if value < radix else None


def _recaser(change: Callable[[str], str]) -> Code:
    def run(lisp: Runtime, text: str, options: Options) -> str:
        part = bounds(options, len(text))
        return text[: part.start] + change(text[part.start : part.stop]) + text[part.stop :]

    return run


_RANGED = "string &key start end"
define("string", "string", "The string, or a symbol's or character's name.", lambda _, text: text)
define("string-upcase", _RANGED, "The string in upper case.", _recaser(upcase))
define("string-downcase", _RANGED, "The string in lower case.", _recaser(downcase))
define("string-capitalize", _RANGED, "The string with each word capitalised.", _recaser(capitalize))


def _trimmer(strip: Callable[[str, str], str]) -> Code:
    def trim(lisp: Runtime, bag: Form, text: str) -> str:
        unwanted = like(lisp, "", elements(lisp, bag))
        lisp.spend(len(text) * len(unwanted) // 1000)
        return strip(text, unwanted)

    return trim


for _name, _strip, _where in [
    ("string-trim", str.strip, "both ends"),
    ("string-left-trim", str.lstrip, "its start"),
    ("string-right-trim", str.rstrip, "its end"),
]:
    _help = f"The string without these characters at {_where}."
    define(_name, "sequence string", _help, _trimmer(_strip))


def _comparison(sign: str, case_blind: bool) -> Code:
    def compare(lisp: Runtime, first: str, second: str, options: Options) -> Form:
        at_a, at_b = bounds(options, len(first), "1"), bounds(options, len(second), "2")
        a, b = first[at_a.start : at_a.stop], second[at_b.start : at_b.stop]
        if case_blind:
            a, b = upcase(a), upcase(b)
        if sign == "=" or not COMPARISONS[sign](a, b):
            return truth(COMPARISONS[sign](a, b))
        differences = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
        return at_a.start + next(differences, min(len(a), len(b)))

    return compare


for _sign, _name in _CASE_BLIND_NAMES.items():
    _parameters = "string1 string2 &key start1 end1 start2 end2"
    _help = "Whether they are equal" if _sign == "=" else f"Where they differ, if they are {_sign}"
    define(f"string{_sign}", _parameters, f"{_help}.", _comparison(_sign, False))
    define(f"string-{_name}", _parameters, f"{_help}, in either case.", _comparison(_sign, True))


@builtin("make-string", "size &key initial-element", "A string of one character, repeated.")
def _make_string(lisp: Runtime, size: int, options: Options) -> Form:
    lisp.reserve(size)
    return like(lisp, "", [options.get("initial-element", Character("\0"))]) * size


@builtin(
    "parse-integer",
    "string &key start end radix junk-allowed",
    "The integer spelt, and where it ends.",
)
def _parse_integer(lisp: Runtime, text: str, options: Options) -> Values:
    part, radix = bounds(options, len(text)), options.get("radix", 10)
    pattern = re.compile(rf"\s*([+-]?)([{digits_of(radix)}]*)(\s*)", re.ASCII | re.IGNORECASE)
    match = pattern.match(text, part.start, part.stop)
    assert match is not None, "every part of the pattern may be empty"
    is_strict = options.get("junk-allowed") is None
    if is_strict and (not match[2] or match.end() < part.stop):
        raise LispError(f"{brief(text)} does not spell an integer", kind="parse-error")
    if len(match[2]) > MAX_DIGITS:
        raise LimitError(f"this number is over the limit of {MAX_DIGITS:,} digits")
    lisp.spend(len(match[2]) ** 2 // 5000)
    value = 0
    # In pieces, since int() refuses more than a few thousand digits at once.
    for piece in re.findall(".{1,500}", match[2]):
        value = value * radix ** len(piece) + int(piece, radix)
    signed = -value if match[1] == "-" else value
    return Values([signed if match[2] else None, match.end() if is_strict else match.end(2)])


@builtin("read-from-string", "text", "The first form in the text, and where it ends.")
def _read_from_string(lisp: Runtime, text: Form) -> Values:
    if type(text) is not str:
        raise WrongType(text, "a string")
    lisp.spend(200 + 4 * READING_WORK * len(text))
    try:
        form, span = read_all(Source("<string>", text))[0]
    except IndexError:
        raise WrongType(text, "text that holds a form") from None
    except RgpError as error:
        raise LispError(f"cannot read {brief(text)}: {error.message}", kind="parse-error") from None
    return Values([form, span.end + text[span.end : span.end + 1].isspace()])
