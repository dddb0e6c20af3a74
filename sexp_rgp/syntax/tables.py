"""TOML files, read so that a mistake in one can be pointed at."""

import re
import tomllib
from typing import Any

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source, Span


def read_table(source: Source) -> dict[str, Any]:
    """The file's table, with its top-level keys in lower case."""
    try:
        table = tomllib.loads(source.text)
    except RecursionError:
        raise RgpError("this TOML is nested too deeply", Span(source, 0, 1)) from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        start = len(source.text.rstrip())
        if found := re.match(r"line (\d+), column (\d+)", place):
            above = source.text.split("\n")[: int(found[1]) - 1]
            start = sum(len(line) + 1 for line in above) + int(found[2]) - 1
        if source.text[start : start + 1] in set("\u201c\u201d\u2018\u2019"):
            cause = 'a curly quote; use a plain "'
        if source.text[start : start + 1] == "\u00a0":
            cause = "a no-break space; use a plain one"
        message = f"this is not valid TOML: {cause[0].lower()}{cause[1:]}"
        raise RgpError(message, Span(source, start, start + 1)) from None
    return {key.lower(): value for key, value in table.items()}


def place_of(key: str, source: Source) -> Span:
    """Where a key is first given a value or a table; failing that, the file's start."""
    pattern = rf"""(?im)^[^#\n]*?(?<![\w-])["']?({re.escape(key)})["']?\s*[=\].]"""
    found = re.search(pattern, source.text)
    return Span(source, *found.span(1)) if found else Span(source, 0, 1)
