"""Two aligned trees as rows of text, the old beside the new.

Edits are marked as in `git diff --word-diff`, [-old-] and {+new+}, so that colour only adds.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import brief, pretty
from sexp_rgp.syntax.wording import printable
from sexp_rgp.trees.diff.alignment import EditKind, Pair
from sexp_rgp.trees.diff.nodes import DOTTED, NumberedTree
from sexp_rgp.trees.diff.sequences import ABSENT
from sexp_rgp.trees.diff.structure import KEPT, Structure

# For the old side and the new: the marks around an edit, and its style.
MARKS = ("[-", "-]", "red"), ("{+", "+}", "green")
MOVE_STYLE = "cyan"
# Lines to show of a subtree that is taken out or put in whole.
MOST_LINES = 30
LEAST_ROOM = 24


class HalfRow(NamedTuple):
    """One side of a row: how deep in the tree it stands, and its text."""

    depth: int
    text: Text


class Row(NamedTuple):
    cells: tuple[HalfRow | None, HalfRow | None]
    edited: bool


def rows(structure: Structure, width: int) -> Iterator[Row]:
    """Every row, for columns of this width. A subtree with no edit is at most one row."""
    layout = _Layout(structure, width)
    waiting: list[Iterator[_Item]] = [((part, (0, 0)) for part in structure.root.parts)]
    last: list[HalfRow | None] = [None, None]
    while waiting:
        for item in waiting[-1]:
            if isinstance(item, Row):
                last = [new or old for new, old in zip(item.cells, last, strict=True)]
                yield item
            elif isinstance(item, _Closing):
                if cell := last[item.side]:
                    _continue(cell.text, item.text, item.side)
            else:
                waiting.append(layout.rows(*item))
                break
        else:
            waiting.pop()


def _continue(text: Text, more: Text, side: int) -> None:
    """Append, so that two marked stretches that touch become one."""
    opening, closing, _ = MARKS[side]
    if text.plain.endswith(closing) and more.plain.startswith(opening):
        text.right_crop(len(closing))
        more = more[len(opening) :]
    text.append(more)


class _Closing(NamedTuple):
    """Text for the end of one side's latest row."""

    side: int
    text: Text


_Depths = tuple[int, int]
_Item = Row | _Closing | tuple[Pair, _Depths]


class _Layout:
    def __init__(self, structure: Structure, width: int) -> None:
        self.structure, self.width = structure, width
        self.trees = structure.a, structure.b
        self.moved = set(structure.moves), set(structure.moves.values())

    def rows(self, pair: Pair, depths: _Depths) -> Iterator[_Item]:
        if pair.kind is EditKind.SAME:
            text = printable(brief(self.trees[0].forms[pair.a], self.width))
            yield Row((HalfRow(depths[0], Text(text)), HalfRow(depths[1], Text(text))), False)
        elif not pair.parts:
            yield from self._whole(pair, depths)
        elif line := self._on_one_line(pair, depths):
            yield line
        elif pair.kind is EditKind.OPENED:
            heads = [HalfRow(depths[side], self._opening(pair, side)) for side in (0, 1)]
            edited = heads[0].text.plain != heads[1].text.plain
            joined = self._join_leading(pair, heads)
            yield Row((heads[0], heads[1]), edited)
            yield from ((part, (depths[0] + 1, depths[1] + 1)) for part in pair.parts[joined:])
            yield from (_Closing(side, Text(")")) for side in (0, 1))
        else:
            yield from self._wrapping(pair, depths)

    def _join_leading(self, pair: Pair, heads: list[HalfRow]) -> int:
        """Put an unchanged test, or a definition's name and parameters, beside the operator."""
        tree = self.trees[0]
        most = 2 if tree.labels[pair.a] in ("(defun", "(defmacro") else int(tree.is_call(pair.a))
        for count, part in enumerate(pair.parts[:most]):
            text = " " + self._line(tree.forms[part.a]) if part.kind is EditKind.SAME else ""
            if not text or any(len(h.text) + len(text) > self._room(h.depth) for h in heads):
                return count
            for head in heads:
                head.text.append(text)
        return most

    def _room(self, depth: int) -> int:
        return max(self.width - 2 * min(depth, 6) - 4, LEAST_ROOM)

    def _whole(self, pair: Pair, depths: _Depths) -> Iterator[Row]:
        columns = [
            [] if node == ABSENT else self._marked_lines(side, node, depths[side])
            for side, node in enumerate((pair.a, pair.b))
        ]
        for line in range(max(map(len, columns))):
            old, new = (column[line] if line < len(column) else None for column in columns)
            yield Row((old, new), True)

    def _marked_lines(self, side: int, node: int, depth: int) -> list[HalfRow]:
        opening, closing, style = self._marks(side, node)
        lines = pretty(self.trees[side].forms[node], self._room(depth)).split("\n")
        if len(lines) > MOST_LINES + 1:
            lines[MOST_LINES:] = [f"... {len(lines) - MOST_LINES:,} more lines"]
        lines = [opening + lines[0], *(" " * len(opening) + line for line in lines[1:])]
        lines[-1] += closing
        return [HalfRow(depth, Text(printable(line), style)) for line in lines]

    def _marks(self, side: int, node: int) -> tuple[str, str, str]:
        return ("[>", ">]", MOVE_STYLE) if node in self.moved[side] else MARKS[side]

    def _opening(self, pair: Pair, side: int) -> Text:
        labels = self.trees[0].labels[pair.a], self.trees[1].labels[pair.b]
        if labels[0] == labels[1]:
            return Text(_opening(labels[0]))
        return Text("(").append(_marked(side, labels[side][1:]))

    def _wrapping(self, pair: Pair, depths: _Depths) -> Iterator[_Item]:
        """The code around a subtree that stays: what comes before it, then what comes after."""
        side, inner = int(pair.kind is EditKind.WRAPPED), pair.parts[0]
        tree, outer, kept = self.trees[side], (pair.a, pair.b)[side], (inner.a, inner.b)[side]
        path = [kept]
        while path[-1] != outer:
            path.append(tree.parents[path[-1]])

        def alone(cell: HalfRow) -> Row:
            return Row((None, cell) if side else (cell, None), True)

        def siblings(nodes: list[int], depth: int) -> Iterator[Row]:
            for node in nodes:
                yield from map(alone, self._marked_lines(side, node, depth))

        depth = depths[side]
        for node in reversed(path[:-1]):
            parent = tree.parents[node]
            yield alone(HalfRow(depth, _marked(side, _opening(tree.labels[parent]))))
            depth += 1
            yield from siblings(tree.children[parent][: tree.positions[node]], depth)
        yield inner, (depths[0], depth) if side else (depth, depths[1])
        for node in path[:-1]:
            yield from siblings(
                tree.children[tree.parents[node]][tree.positions[node] + 1 :], depth
            )
            yield _Closing(side, _marked(side, ")"))
            depth -= 1

    def _on_one_line(self, pair: Pair, depths: _Depths) -> Row | None:
        # Each node takes two columns at least, so most subtrees are ruled out at once.
        if 2 * max(self.trees[0].sizes[pair.a], self.trees[1].sizes[pair.b]) > self.width:
            return None
        old, new = (HalfRow(depths[side], self._flat(pair, side)) for side in (0, 1))
        fits = all(cell.text.cell_len <= self._room(cell.depth) for cell in (old, new))
        return Row((old, new), True) if fits else None

    def _flat(self, pair: Pair, side: int) -> Text:
        tree, node = self.trees[side], (pair.a, pair.b)[side]
        if pair.kind is EditKind.SAME:
            return Text(self._line(tree.forms[node]))
        if not pair.parts:
            opening, closing, style = self._marks(side, node)
            return Text(opening + self._line(tree.forms[node]) + closing, style)
        if pair.kind is EditKind.OPENED:
            parts = [self._flat(p, side) for p in pair.parts if (p.a, p.b)[side] != ABSENT]
            if tree.labels[node] == DOTTED:
                parts.insert(-1, Text("."))
            gap = " " if tree.is_call(node) and parts else ""
            return Text.assemble(self._opening(pair, side), gap, Text(" ").join(parts), ")")
        inner = pair.parts[0]
        if (kept := (inner.a, inner.b)[side]) == node:
            return self._flat(inner, side)
        before, after = self._around(tree, node, kept)
        return Text.assemble(_marked(side, before), self._flat(inner, side), _marked(side, after))

    def _around(self, tree: NumberedTree, outer: int, kept: int) -> tuple[str, str]:
        before, _, after = self._line(tree.with_holes(outer, {kept: KEPT})).partition(repr(KEPT))
        return before, after

    def _line(self, form: Form) -> str:
        return printable(brief(form, 2 * self.width))


def _opening(label: str) -> str:
    return "(" if label == DOTTED else printable(label)


def _marked(side: int, text: str) -> Text:
    opening, closing, style = MARKS[side]
    return Text(opening + printable(text) + closing, style)
