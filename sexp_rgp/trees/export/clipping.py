"""The range that a program has itself held a number to, so that an export need not clip again."""

import math
from collections import ChainMap
from typing import NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Binding, Node

# A clip is near the top of its expression, and calls within calls could take very long to follow.
MAX_DEPTH = 8


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf


def range_of(node: Node, known: ChainMap[Binding, Range], depth: int = MAX_DEPTH) -> Range:
    code = node.code
    if code == op.CONSTANT:
        return Range(node.value, node.value)
    if code == op.VARIABLE:
        return known.get(node.value, Range())
    is_negation = code == op.SUBTRACT and len(node.args) == 1
    is_limited = code == op.INTEGRAL and len(node.args) == 2
    if not (depth and (is_negation or is_limited or code in _FOLLOWED)):
        return Range()
    parts = [range_of(arg, known, depth - 1) for arg in node.args]
    if code == op.CALL:
        given = dict(zip(node.value.parameters, parts, strict=True))
        return range_of(node.value.body, known.new_child(given), depth - 1)
    if is_negation:
        return Range(-parts[0].high, -parts[0].low)
    if is_limited:
        most = max(abs(parts[1].low), abs(parts[1].high))
        return Range(-most, most)
    if code == op.IF:
        return Range(min(parts[1].low, parts[2].low), max(parts[1].high, parts[2].high))
    # None of the others falls where an argument rises.
    pick = {op.MIN: min, op.MAX: max}.get(code, lambda ends: node.operator.rules[3].meaning(*ends))
    return Range(*(pick(ends) for ends in zip(*parts, strict=True)))


_FOLLOWED = op.CALL, op.IF, op.MIN, op.MAX, op.CLIP
