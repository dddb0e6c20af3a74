"""Counts, scores and names, as people read them."""

import math


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in "1 node" or "1,200 nodes". Give the `plural` where it takes more than an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def decimals(score: float | None, places: int = 4, sign: str = "") -> str:
    """To so many places, or with an exponent where it is huge. A missing score is a dash."""
    if score is None or math.isnan(score):
        return "-"
    return f"{score:{sign}.{places}f}" if abs(score) < 1e15 else f"{score:{sign}.6g}"


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def not_installed(library: str, extra: str) -> str:
    return f'{library} is not installed; in a clone of sexp-rgp, run: pip install ".[{extra}]"'
