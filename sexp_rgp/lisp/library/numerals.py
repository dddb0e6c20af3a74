"""The ways that `format` can spell a number."""

from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal

from sexp_rgp.lisp.errors import WrongType
from sexp_rgp.lisp.library.strings import digits_of
from sexp_rgp.syntax.atoms import decimal_digits, spell_atom

_EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SCALES = ["thousand", "million", "billion", "trillion", "quadrillion", "quintillion"]
_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
_ROMAN = "M 1000 CM 900 D 500 CD 400 C 100 XC 90 L 50 XL 40 X 10 IX 9 V 5 IV 4 I 1"


def in_radix(magnitude: int, radix: int) -> str:
    if radix == 10:
        return spell_atom(magnitude)
    digits, spelt = digits_of(radix), []
    while magnitude:
        magnitude, digit = divmod(magnitude, radix)
        spelt.append(digits[digit])
    return "".join(reversed(spelt)) or "0"


def grouped(digits: str, separator: str, interval: int) -> str:
    ends = range(len(digits), 0, -max(1, interval))
    return separator.join(digits[max(0, end - interval) : end] for end in reversed(ends))


def cardinal(number: int) -> str:
    if abs(number) >= 1000 ** (len(_SCALES) + 1):
        raise WrongType(number, "a number small enough to spell in words")
    if number < 0:
        return f"negative {cardinal(-number)}"
    if number < 20:
        return _SMALL.split()[number]
    if number < 100:
        tens = _TENS.split()[number // 10 - 2]
        return f"{tens}-{cardinal(number % 10)}" if number % 10 else tens
    scale = (len(str(number)) - 1) // 3
    unit, name = (1000**scale, _SCALES[scale - 1]) if scale else (100, "hundred")
    count, rest = divmod(number, unit)
    return f"{cardinal(count)} {name}" + (f" {cardinal(rest)}" if rest else "")


def ordinal(number: int) -> str:
    words = cardinal(number)
    last = words.replace("-", " ").split()[-1]
    regular = last[:-1] + "ieth" if last.endswith("y") else last + "th"
    return words.removesuffix(last) + _ORDINALS.get(last, regular)


def roman(number: int) -> str:
    if not 0 < number < 4000:
        raise WrongType(number, "a number from 1 to 3999 for Roman numerals")
    spelt, table = "", _ROMAN.split()
    for letters, value in zip(table[::2], table[1::2], strict=True):
        count, number = divmod(number, int(value))
        spelt += letters * count
    return spelt


def fixed(magnitude: float, places: int | None, scale: int = 0) -> str:
    """The number with a point, and with this many digits after it or else all that it needs."""
    shortest = Decimal(repr(magnitude)).scaleb(scale, _EXACT)
    if places is None:
        whole, _, fraction = f"{shortest:f}".partition(".")
        return f"{whole}.{fraction.rstrip('0') or '0'}"
    unit = Decimal((0, (1,), -places))
    if shortest.quantize(unit, context=_EXACT) != shortest:
        shortest = Decimal(magnitude).scaleb(scale, _EXACT)
    return f"{shortest.quantize(unit, context=_EXACT):f}" + ("" if places else ".")


def exponential(magnitude: float, places: int | None, exponent_digits: int) -> str:
    exponent = decimal_digits(magnitude)[1]
    mantissa = fixed(magnitude, places, -exponent)
    if mantissa.startswith("10"):
        exponent += 1
        mantissa = fixed(magnitude, places, -exponent)
    return f"{mantissa}e{exponent:+0{exponent_digits + 1}d}"
