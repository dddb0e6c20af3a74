"""The C that an exported file may need beside its controller. Each piece is put in only if used."""

import re
from collections.abc import Set

from sexp_rgp.operators import OPERATORS, Exactness

MATH_FUNCTIONS = frozenset(
    [
        *(entry.name for entry in OPERATORS if entry.exactness is Exactness.REAL),
        *("floor", "ceil", "trunc", "rint", "atan2", "fabs", "log2", "log10", "fma", "pow"),
    ]
) - {"float"}
FROM_MATH = MATH_FUNCTIONS.union(
    (f"{name}f" for name in MATH_FUNCTIONS), ["isnan", "NAN", "INFINITY"]
)
_TAKES_SUFFIX = re.compile(rf"\b(?:{'|'.join(sorted(MATH_FUNCTIONS))})(?=\()|\b\d+\.\d+\b")


def in_single(text: str) -> str:
    """Some of our own C, with floats for its doubles."""
    text = re.sub(r"\(double\) (?=-?[A-Z])", "", text)  # NAN and INFINITY are floats
    return re.sub(r"\bdouble\b", "float", _TAKES_SUFFIX.sub(r"\g<0>f", text))


_NOT_IN_AVR_LIBC = {
    "rint": "fabs(a) < 8388608 ? copysign(lrint(a), a) : a",
    "log2": "log(a) / M_LN2",
    "asinh": "copysign(log(fabs(a) + hypot(a, 1)), a)",
    "acosh": "log(a + sqrt(a - 1) * sqrt(a + 1))",
    "atanh": "log((1 + a) / (1 - a)) / 2",
}


def for_avr(words: Set[str], is_single: bool) -> list[str]:
    """The block, if any, that code with these words needs to build cleanly with avr-libc."""
    lines = []
    if is_single and words & FROM_MATH:
        lines.append('#pragma GCC diagnostic ignored "-Wdouble-promotion"')
    for name, value in _NOT_IN_AVR_LIBC.items():
        if (spelled := f"{name}f" if is_single else name) in words:
            lines.append(f"static double avr_{name}(double a) {{ return {value}; }}")
            lines.append(f"#define {spelled} avr_{name}")
    opening = [
        "/* avr-libc calls its floats doubles, and lacks some of C99's functions. */",
        "#if defined(__AVR__) && __SIZEOF_DOUBLE__ == 4",
    ]
    return ["\n".join([*opening, *lines, "#endif"])] if lines else []


NO_CONTRACTION = """\
/* A fused multiply-add rounds differently from the interpreter. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif"""

_SHARED = {
    "lisp_clip": """
static double lisp_clip(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}
""",
    "lisp_log": """
static double lisp_log(double a, double base)
{
    return base == 2 ? log2(a) : base == 10 ? log10(a) : log(a) / log(base);
}
""",
}
_PREVIOUS = """
static {0} lisp_previous(lisp_last *cell, {0} value)
{{
    const {0} last = cell->is_set ? cell->value : value;
    cell->value = value;
    cell->is_set = 1;
    return last;
}}
"""
_DELTA = """
static {0} lisp_delta(lisp_last *cell, {0} number)
{{
    return {1};
}}
"""
_SUMS = {
    "lisp_integral": """
static double lisp_integral(double *sum, double number)
{
    return *sum += number;
}
""",
    "lisp_integral_within": """
static double lisp_integral_within(double *sum, double number, double limit)
{
    return *sum = lisp_clip(*sum + number, -fabs(limit), fabs(limit));
}
""",
    "lisp_smooth": """
/* The mean is NaN until it has a number to start from. */
static double lisp_smooth(double *mean, double rate, double number)
{
    const double last = isnan(*mean) ? number : *mean;
    return *mean = last + rate * (number - last);
}
""",
}

FOR_DOUBLES = {
    **_SHARED,
    "lisp_min": "static double lisp_min(double a, double b) { return b < a ? b : a; }",
    "lisp_max": "static double lisp_max(double a, double b) { return b > a ? b : a; }",
    "lisp_or": "static double lisp_or(double a, double b) { return isnan(a) ? b : a; }",
    "lisp_signum": "static double lisp_signum(double a) { return a > 0 ? 1 : a < 0 ? -1 : a; }",
    "lisp_rem": "static double lisp_rem(double a, double b) { return a - trunc(a / b) * b; }",
    "lisp_mod": """
static double lisp_mod(double a, double b)
{
    return a / b < trunc(a / b) ? lisp_rem(a, b) + b : lisp_rem(a, b);
}
""",
    "lisp_last": "",  # the header's struct, once that has a name
    "lisp_previous": _PREVIOUS.format("double"),
    "lisp_delta": _DELTA.format("double", "number - lisp_previous(cell, number)"),
    **_SUMS,
}


def _arithmetic(name: str, real: str, top: str, bottom: str = "a.bottom * b.bottom") -> str:
    return f"""
static lisp_number lisp_{name}(lisp_number a, lisp_number b)
{{
    if (a.bottom == 0 || b.bottom == 0) {{
        return lisp_float({real.format("lisp_real(a)", "lisp_real(b)")});
    }}
    return lisp_ratio({top}, {bottom});
}}
"""


def _function(name: str, parameters: str, result: str) -> str:
    declared = ", ".join(f"lisp_number {parameter}" for parameter in parameters.split())
    return f"static lisp_number lisp_{name}({declared})\n{{\n    return {result};\n}}"


_ACROSS = "a.top * b.bottom", "b.top * a.bottom"

NUMBER_TYPE = """\
/* Lisp divides whole numbers exactly. This is top / bottom or, if bottom is 0, the float top. */
typedef struct {{ double top, bottom; }} {0};"""

FOR_RATIOS = {
    **_SHARED,
    "lisp_number": NUMBER_TYPE.format("lisp_number"),
    "lisp_ratio": """
static lisp_number lisp_ratio(double top, double bottom)
{
    const lisp_number number = {bottom < 0 ? -top : top, fabs(bottom)};
    return number;
}
""",
    "lisp_float": "static lisp_number lisp_float(double a) { return lisp_ratio(a, 0); }",
    "lisp_whole": "static lisp_number lisp_whole(double a) { return lisp_ratio(a, 1); }",
    "lisp_real": """
static double lisp_real(lisp_number a)
{
    return a.bottom == 0 ? a.top : a.top / a.bottom + 0.0;
}
""",
    "lisp_compare": """
/* A number with the sign of a - b, found without rounding. */
static double lisp_compare(lisp_number a, lisp_number b)
{
    if (a.bottom == 0) {
        return b.bottom == 0 ? a.top - b.top : fma(a.top, b.bottom, -b.top);
    }
    return b.bottom == 0 ? fma(-b.top, a.bottom, a.top) : a.top * b.bottom - b.top * a.bottom;
}
""",
    "lisp_add": _arithmetic("add", "{0} + {1}", " + ".join(_ACROSS)),
    "lisp_subtract": _arithmetic("subtract", "{0} - {1}", " - ".join(_ACROSS)),
    "lisp_multiply": _arithmetic("multiply", "{0} * {1}", "a.top * b.top"),
    "lisp_divide": _arithmetic("divide", "{0} / {1}", *_ACROSS),
    "lisp_rem": """
static lisp_number lisp_rem(lisp_number a, lisp_number b)
{
    const lisp_number quotient = lisp_whole(trunc(lisp_real(lisp_divide(a, b))));
    return lisp_subtract(a, lisp_multiply(quotient, a.bottom == 0 ? lisp_float(lisp_real(b)) : b));
}
""",
    "lisp_mod": """
static lisp_number lisp_mod(lisp_number a, lisp_number b)
{
    const double ratio = lisp_real(lisp_divide(a, b));
    return ratio < trunc(ratio) ? lisp_add(lisp_rem(a, b), b) : lisp_rem(a, b);
}
""",
    "lisp_negate": _function("negate", "a", "lisp_ratio(-a.top, a.bottom)"),
    "lisp_abs": _function("abs", "a", "lisp_ratio(fabs(a.top), a.bottom)"),
    "lisp_signum": _function(
        "signum", "a", "lisp_ratio(a.top > 0 ? 1 : a.top < 0 ? -1 : a.top, a.bottom != 0)"
    ),
    "lisp_min": _function("min", "a b", "lisp_compare(b, a) < 0 ? b : a"),
    "lisp_max": _function("max", "a b", "lisp_compare(b, a) > 0 ? b : a"),
    "lisp_or": _function("or", "a b", "isnan(a.top) ? b : a"),
    "lisp_expt": """
static lisp_number lisp_expt(lisp_number a, lisp_number b)
{
    const double n = lisp_real(b);
    if (a.bottom == 0 || b.bottom == 0 || n != floor(n)) {
        return lisp_float(pow(lisp_real(a), n));
    }
    return n < 0 ? lisp_ratio(pow(a.bottom, -n), pow(a.top, -n))
                 : lisp_ratio(pow(a.top, n), pow(a.bottom, n));
}
""",
    "lisp_last": "",
    "lisp_previous": _PREVIOUS.format("lisp_number"),
    "lisp_delta": _DELTA.format(
        "lisp_number", "lisp_subtract(number, lisp_previous(cell, number))"
    ),
    **_SUMS,
}

# Keywords of C23 and C++20, compilers' own words, lower-case macros, and the names that we use.
_TAKEN = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof
    typeof_unqual union unsigned void volatile while linux unix sun i386 errno math_errhandling
    stdin stdout stderr complex imaginary main act action observation
    and and_eq bitand bitor catch char8_t char16_t char32_t class co_await co_return co_yield compl
    concept const_cast consteval constinit decltype delete dynamic_cast explicit export friend
    mutable namespace new noexcept not not_eq operator or or_eq private protected public
    reinterpret_cast requires static_cast template this throw try typeid typename using virtual
    wchar_t xor xor_eq int64_t int32_t uint64_t"""
RESERVED = frozenset(
    [
        *_TAKEN.split(),
        *FROM_MATH,
        *(f"avr_{name}" for name in _NOT_IN_AVR_LIBC),
        *FOR_DOUBLES,
        *FOR_RATIOS,
    ]
)
