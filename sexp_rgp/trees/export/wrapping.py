"""Breaking a long statement into lines, at the operators that bind most loosely."""

import re
from typing import NamedTuple

WIDTH = 92  # apart from the statement's own indentation
_LEAST = 24  # a shorter line would say too little
_OPERATORS = "? : if else", "|| or", "&& and", "< <= > >= == !=", "+ -", "* /"
_RANKS = {word: rank for rank, words in enumerate(_OPERATORS, 1) for word in words.split()}
_TOKEN = re.compile(r"[][(){}]|(?<=,) | (?=(\S+) )")


class _Gap(NamedTuple):
    depth: int
    rank: int
    at: int


def wrapped(statement: str) -> list[str]:
    """A statement with a comment or a string of the user's stays as it is."""
    if len(statement) <= WIDTH or re.search(r"""#|/\*|'""", statement):
        return [statement]
    lines, start, gaps = [], 0, list[_Gap]()
    for gap in [*_gaps(statement), _Gap(0, 0, len(statement))]:
        if gap.at - start > WIDTH and gaps:
            best = min(gaps, key=lambda one: (one.depth, one.rank, -one.at))
            lines.append(statement[start : best.at])
            start = best.at + 1
            gaps = [one for one in gaps if one.at - start >= _LEAST]
        if gap.at - start >= _LEAST:
            gaps.append(gap)
    return [*lines, statement[start:]]


def _gaps(statement: str) -> list[_Gap]:
    """Each space after a comma or before an operator."""
    gaps, depth = [], 0
    for token in _TOKEN.finditer(statement):
        if token[0] != " ":
            depth += 1 if token[0] in "([{" else -1
        elif token[1] is None or token[1] in _RANKS:
            gaps.append(_Gap(depth, _RANKS.get(token[1] or ",", 0), token.start()))
    return gaps
