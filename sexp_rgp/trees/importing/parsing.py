"""From what a tool printed to its trees, in the tool's own words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedInput
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.reader import MAX_PROGRAM_CHARACTERS
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.trees.importing import Tool
from sexp_rgp.trees.importing.primitives import CALLED_BY_NAME, GPLEARN

_TYPESET = str.maketrans("\u2212\u2013\u00d7\u00b7\u22c5\u00f7\u00a0", "--***/ ")
_NOTATIONS = {"deap": "calls", "gplearn": "calls", "infix": "equations"}
_ECJ_TREE = re.compile(r"(?im)^ *Tree (\d+):")
_LIL_GP_TREE = re.compile(r"(?m)^ *(?!TREE-equ)[\w-]+:[ \t]*\n")
_LIL_GP_INDIVIDUAL = re.compile(r"(?im)^ *(?:-- #\d+ --|===.*===) *$")
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_NUMBERED_OPERAND = re.compile(r"^-|^[\d.]+[-/%][\d.]+$|\b(?:ARG|X)\d+[-/%]|[-/%](?:ARG|X)\d")
_ANY_OPERAND = re.compile(r"[-/%]|\b(?:if|and|or|not)\b")
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|;|//).*")
# A line goes on where it ends with an operator, or where the next one starts with one.
_BREAK = re.compile(r"[()]|(?P<soft>(?<=[-+*/^=])\s*\n|\n\s*+(?=[-+*/] |and |or ))|\n")


class Tree(NamedTuple):
    name: str
    span: Span
    args: tuple[Tree, ...] | None = None  # None for a variable or a number

    def parts(self) -> list[Tree]:
        parts = [self]
        for part in parts:
            parts += part.args or ()
        return parts


class Equation(NamedTuple):
    tree: Tree
    name: str = ""
    parameters: tuple[str, ...] | None = None


def parse(
    source: Source, tool: Tool | None, hyphenated: Sequence[str] = ()
) -> tuple[Tool, list[Equation]]:
    """The tool, if it is not given, and its trees. `hyphenated` names are no subtractions."""
    if len(source.text) > MAX_PROGRAM_CHARACTERS:
        limit = MAX_PROGRAM_CHARACTERS // 2**20
        raise RgpError(f"{source.name} is over the limit of {limit} MB for a program")
    text = _COMMENT.sub(lambda line: " " * len(line[0]), source.text.translate(_TYPESET))
    if not text.strip():
        raise RgpError(f"there is no tree in {source.name}")
    tool = tool or _tool_of_report(text)
    if tool in ("ecj", "lil-gp"):
        places = _ecj_trees(text) if tool == "ecj" else _lil_gp_trees(text)
        starts = list(places) or [0]
        return tool, [_parsed(source, text, "prefix", start)[0] for start in starts]
    if tool == "sklearn":
        return tool, _parsed(source, text, "decisions")
    mathematics = text
    for name in sorted((name for name in hyphenated if "-" in name), key=len, reverse=True):
        mathematics = re.sub(rf"\b{re.escape(name)}\b", name.replace("-", "_"), mathematics)
    if tool is not None:
        return tool, _parsed(source, mathematics if tool == "infix" else text, _NOTATIONS[tool])
    if text.lstrip().startswith("("):
        try:
            return "ecj", _parsed(source, text, "prefix", whole=True)
        except RgpError:
            if re.match(r"\s*\([+*/%] ", text):  # no formula starts so
                raise
    with suppress(RgpError):
        equations = _parsed(source, text, "calls")
        if tool := _tool_of_calls([part for one in equations for part in one.tree.parts()]):
            return tool, equations
    return "infix", _parsed(source, mathematics, "equations")


def _tool_of_report(text: str) -> Tool | None:
    if re.match(r"\s*\|[| ]*-+ ", text):
        return "sklearn"
    if _ECJ_TREE.search(text):
        return "ecj"
    return "lil-gp" if _LIL_GP_INDIVIDUAL.search(text) or re.search(r"(?m)^TREE:", text) else None


def _tool_of_calls(parts: Sequence[Tree]) -> Tool | None:
    """None if it is plain mathematics too, as sin(x) is."""
    called = {part.name for part in parts if part.args is not None}
    leaves = {part.name for part in parts if part.args is None}
    numbers = set(filter(NUMBER.fullmatch, leaves))
    # A feature's name may hold a hyphen, but max(X0, X1-1) is arithmetic.
    signs = _NUMBERED_OPERAND if called & CALLED_BY_NAME else _ANY_OPERAND
    if any(signs.search(leaf) for leaf in leaves - numbers):
        return None
    if any(re.fullmatch(r"(ARG|IN)\d+", leaf) for leaf in leaves):
        return "deap"
    is_gplearn = all(re.fullmatch(r"-?\d+\.\d{3}", number) for number in numbers)
    if any(re.fullmatch(r"X\d+", leaf) for leaf in leaves):
        return "gplearn" if is_gplearn or called <= GPLEARN else "deap"
    if called and numbers and is_gplearn and called <= GPLEARN:
        return "gplearn"
    if called and (called & CALLED_BY_NAME or any(" " in leaf for leaf in leaves)):
        return "gplearn" if is_gplearn and called <= GPLEARN else "deap"
    return None


def _ecj_trees(text: str) -> Iterator[int]:
    """Where each tree of the last individual starts. In a statistics file, that is the best."""
    headings = list(_ECJ_TREE.finditer(text))
    first = max((at for at, heading in enumerate(headings) if heading[1] == "0"), default=0)
    return (heading.end() for heading in headings[first:])


def _lil_gp_trees(text: str) -> Iterator[int]:
    """Where each tree of the last report's top individual starts."""
    top = text.rfind("-- #1 --") + 1
    following = _LIL_GP_INDIVIDUAL.search(text, top) if top else None
    for heading in _LIL_GP_TREE.finditer(text, top, following.start() if following else len(text)):
        yield heading.end()


def _on_one_line(text: str) -> str:
    """Each tree on a line of its own, with every character still in its place."""
    depth = 0

    def joined(mark: re.Match[str]) -> str:
        nonlocal depth
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        return mark[0].replace("\n", " ") if depth > 0 or mark["soft"] else mark[0]

    return _BREAK.sub(joined, text)


def _end_of_form(text: str, start: int) -> int:
    """A report goes on after its tree."""
    depth = 0
    for mark in re.compile(r"[()]|[^\s()]+").finditer(text, start):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if depth <= 0:
            return mark.end()
    return len(text)


@cache
def _parser(notation: str) -> Lark:
    grammar = files("sexp_rgp.grammar").joinpath("foreign.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=notation)


def _parsed(
    source: Source, text: str, notation: str, start: int = 0, whole: bool = False
) -> list[Equation]:
    """`text` is the source's, but for some characters that are replaced one for one."""
    text = text[start : _end_of_form(text, start) if notation == "prefix" and not whole else None]
    start += len(text) - len(text.lstrip())
    text = text.strip() if notation == "decisions" else _on_one_line(text.strip())
    try:
        found = _Builder(source, start).transform(_parser(notation).parse(text))
    except VisitError as error:
        raise error.orig_exc from None
    except UnexpectedInput as error:
        is_cut = getattr(getattr(error, "token", None), "type", "") == "$END"
        at = start + (len(text) if is_cut else error.pos_in_stream or 0)
        raise RgpError(_fault(text, notation, at - start), Span(source, at, at + 1)) from None
    return [one if isinstance(one, Equation) else Equation(one) for one in found]


def _fault(text: str, notation: str, at: int) -> str:
    unclosed = text.count("(") - text.count(")")
    if at == len(text):
        return "the tree stops short" + (f" ({unclosed} `)` missing)" if unclosed > 0 else "")
    if re.match(r"\[(t|-1)", text[at:]):
        return "a recurrence cannot be imported; write it in Lisp, with `previous` or `integral`"
    if text[at] == ")" and unclosed < 0:
        return "unbalanced parentheses: this `)` closes nothing"
    expected = {
        "calls": "a tree such as add(x, 1)",
        "prefix": "a tree such as (+ x 1)",
        "decisions": "what export_text prints",
        "equations": "a formula such as 2 * sin(x) + 1",
    }
    return f"this does not read as part of {expected[notation]}"


class _Builder(Transformer_NonRecursive[Token, list[Any]]):
    """One method for each rule of the grammar."""

    def __init__(self, source: Source, offset: int) -> None:
        super().__init__(visit_tokens=False)
        self.source, self.offset = source, offset

    def _tree(self, token: Token, name: str, args: Sequence[Tree] | None = None) -> Tree:
        start = self.offset + (token.start_pos or 0)
        span = Span(self.source, start, start + len(token))
        return Tree(str(name), span, None if args is None else tuple(args))

    def calls(self, parts: Any) -> Any:
        return parts

    prefix = decisions = equations = calls

    def atom(self, parts: Any) -> Tree:
        return self._tree(parts[0], parts[0])

    leaf = atom

    def call(self, parts: Any) -> Tree:
        return self._tree(parts[0], parts[0].removesuffix("("), parts[1:])

    unary = form = call

    def binary(self, parts: Any) -> Tree:
        left, operator, right = parts
        return self._tree(operator, operator, [left, right])

    def comparison(self, parts: Any) -> Tree:
        first, *rest = (self.binary(parts[at : at + 3]) for at in range(0, len(parts) - 1, 2))
        return Tree("and", first.span, (first, *rest)) if rest else first

    def magnitude(self, parts: Any) -> Tree:
        return self._tree(parts[0], "abs", [parts[1]])

    def conditional(self, parts: Any) -> Tree:
        then, test, otherwise = parts
        return Tree("if", test.span, (test, then, otherwise))

    def equation(self, parts: Any) -> Equation:
        name, *parameters = re.findall(r"\w+", parts[0])
        return Equation(parts[1], name, tuple(parameters) if "(" in parts[0] else None)

    def split(self, parts: Any) -> Tree:
        at_most, then, above, otherwise = parts
        feature, _, threshold = _after_bars(at_most).rpartition(" <= ")
        if _after_bars(above).split() != [*feature.split(), ">", threshold.strip()]:
            message = f"expected the other side of `{feature} <= {threshold}`; is a line missing?"
            raise RgpError(message, self._tree(above, "").span)
        if threshold == "inf":  # it parts the missing values from all others
            return self._tree(at_most, then.name, then.args)
        variable = self._tree(at_most, "<feature>", [self._tree(at_most, feature)])
        test = self._tree(at_most, "<=", [variable, self._tree(at_most, threshold.strip())])
        return self._tree(at_most, "if", [test, then, otherwise])

    def outcome(self, parts: Any) -> Tree:
        [line] = parts
        text = _after_bars(line)
        if text.startswith("truncated"):
            message = "this branch was left out; print the tree with max_depth=tree.get_depth()"
            raise RgpError(message, self._tree(line, "").span)
        if "class:" in text:
            return self._tree(
                line, "<class>", [self._tree(line, text.partition("class:")[2].strip())]
            )
        values = [self._tree(line, value) for value in re.findall(r"[^\s,\[\]]+", text)[1:]]
        return values[0] if len(values) == 1 else self._tree(line, "<outputs>", values)


def _after_bars(line: str) -> str:
    return re.sub(r"^[| ]*-+ +", "", line).strip()
