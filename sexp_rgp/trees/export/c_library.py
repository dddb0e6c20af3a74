"""The C that an exported file may need beside its controller. Each piece is put in only if used."""

from sexp_rgp.operators import OPERATORS, Exactness

FROM_MATH = frozenset(
    [
        *(entry.name for entry in OPERATORS if entry.exactness is Exactness.REAL),
        *("floor", "ceil", "trunc", "rint", "atan2", "fabs", "log2", "log10", "fma", "pow"),
        *("isnan", "NAN", "INFINITY"),
    ]
)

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
_REMAINDERS = ("mod", "floor"), ("rem", "trunc")

FOR_DOUBLES = {
    **_SHARED,
    "lisp_min": "static double lisp_min(double a, double b) { return b < a ? b : a; }",
    "lisp_max": "static double lisp_max(double a, double b) { return b > a ? b : a; }",
    "lisp_or": "static double lisp_or(double a, double b) { return isnan(a) ? b : a; }",
    "lisp_signum": "static double lisp_signum(double a) { return a > 0 ? 1 : a < 0 ? -1 : a; }",
    **{
        f"lisp_{name}": f"static double lisp_{name}(double a, double b) "
        f"{{ return a - {rounding}(a / b) * b; }}"
        for name, rounding in _REMAINDERS
    },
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

FOR_RATIOS = {
    **_SHARED,
    "lisp_number": """
/* Lisp divides whole numbers exactly. This is top / bottom or, if bottom is 0, the float top. */
typedef struct { double top, bottom; } lisp_number;
""",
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
    **{
        f"lisp_{name}": _function(
            name,
            "a b",
            f"lisp_subtract(a, lisp_multiply(lisp_whole({way}(lisp_real(lisp_divide(a, b)))), b))",
        )
        for name, way in _REMAINDERS
    },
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
}

# Keywords of C up to C23, compilers' own words, lower-case macros, and the names that we use.
_TAKEN = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof
    typeof_unqual union unsigned void volatile while linux unix sun i386 errno math_errhandling
    stdin stdout stderr complex imaginary main act action observation"""
RESERVED = frozenset([*_TAKEN.split(), *FROM_MATH, *FOR_DOUBLES, *FOR_RATIOS])
