"""Characters."""

import sys
from collections.abc import Callable
from itertools import pairwise
from string import ascii_uppercase, digits

from sexp_rgp.lisp.errors import WrongType
from sexp_rgp.lisp.inline import COMPARISONS
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import truth
from sexp_rgp.syntax.atoms import CHARACTER_NAMES
from sexp_rgp.syntax.forms import Character, Form

DIGITS = digits + ascii_uppercase

# Each comparison's sign, and its name where letter case is ignored.
CASE_BLIND_NAMES = {
    "=": "equal",
    "/=": "not-equal",
    "<": "lessp",
    ">": "greaterp",
    "<=": "not-greaterp",
    ">=": "not-lessp",
}


def recase(text: str, change: Callable[[str], str]) -> str:
    """The text in another case, letter for letter, so that its length stays the same."""
    if text.isascii():
        return change(text)
    return "".join(new if len(new := change(old)) == 1 else old for old in text)


def digits_of(radix: int) -> str:
    if not 2 <= radix <= len(DIGITS):
        raise WrongType(radix, f"a radix from 2 to {len(DIGITS)}")
    return DIGITS[:radix]


def _comparison(sign: str, case_blind: bool) -> Code:
    def compare(lisp: Runtime, first: Character, others: list[Character]) -> Form:
        texts = [each.text.upper() if case_blind else each.text for each in [first, *others]]
        pairs = pairwise(sorted(texts) if sign == "/=" else texts)
        return truth(all(COMPARISONS[sign](a, b) for a, b in pairs))

    return compare


for _sign, _name in CASE_BLIND_NAMES.items():
    _parameters, _help = "character &rest characters", f"Compare characters as {_sign} does numbers"
    define(f"char{_sign}", _parameters, f"{_help}.", _comparison(_sign, False))
    define(f"char-{_name}", _parameters, f"{_help}, in either case.", _comparison(_sign, True))


def _test(holds: Callable[[str], bool]) -> Code:
    return lambda lisp, character: truth(holds(character.text))


def _recaser(change: Callable[[str], str]) -> Code:
    return lambda lisp, character: Character(recase(character.text, change))


define("alpha-char-p", "character", "Whether it is a letter.", _test(str.isalpha))
define("alphanumericp", "character", "Whether it is a letter or a digit.", _test(str.isalnum))
define("upper-case-p", "character", "Whether it is a capital letter.", _test(str.isupper))
define("lower-case-p", "character", "Whether it is a small letter.", _test(str.islower))
define(
    "both-case-p", "character", "Whether it has another case.", _test(lambda c: c != c.swapcase())
)
define("char-name", "character", "Its name, or nil.", lambda lisp, c: CHARACTER_NAMES.get(c.text))
define("char-upcase", "character", "The character in upper case.", _recaser(str.upper))
define("char-downcase", "character", "The character in lower case.", _recaser(str.lower))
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
