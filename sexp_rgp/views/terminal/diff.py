"""A difference, for people: the trees side by side, the list of edits, and the behaviour."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.wording import counted, printable
from sexp_rgp.trees.diff.alignment import EditKind
from sexp_rgp.trees.diff.difference import Difference
from sexp_rgp.trees.diff.structure import Edit
from sexp_rgp.views.terminal.diff_rows import LEAST_ROOM, MARKS, MOVE_STYLE, HalfRow, Row, rows

# Unchanged rows to keep beside an edit, and the fewest that are worth a line to leave out.
CONTEXT, LEAST_GAP = 3, 4
MOST_ROWS, MOST_EDITS = 1000, 100
WIDEST_COLUMN = 90
_STYLES = {
    EditKind.INSERTED: MARKS[1][2],
    EditKind.DELETED: MARKS[0][2],
    EditKind.MOVED: MOVE_STYLE,
}


@dataclass
class DiffView:
    """A rich renderable."""

    difference: Difference

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        difference = self.difference
        if difference.edits:
            width = min(max((options.max_width - 3) // 2, 10), WIDEST_COLUMN)
            yield from _side_by_side(difference, width)
            yield Text()
            yield from _edit_list(difference, options.max_width)
        else:
            yield Text("Same structure: no edits.")
        if difference.behaviour:
            from sexp_rgp.views.terminal.diff_behaviour import behaviour_lines

            yield Text()
            yield from behaviour_lines(difference.behaviour, bool(difference.edits))


def _side_by_side(difference: Difference, width: int) -> Iterator[Text]:
    names = [printable(source.name) for source in difference.sources]
    names = [name if len(name) < width - 2 else "..." + name[6 - width :] for name in names]
    yield _line(Text(f"A: {names[0]}", "bold"), " ", Text(f"B: {names[1]}", "bold"), width)
    all_rows, is_cut = _rows_to_show(difference, width)
    for is_shown, stretch in groupby(
        zip(all_rows, _shown(all_rows), strict=True), key=lambda each: each[1]
    ):
        hunk = [row for row, _ in stretch]
        if is_shown:
            yield from _hunk(hunk, width)
        else:
            yield Text(f"... {len(hunk):,} unchanged lines", "dim")
    if is_cut:
        yield Text("... the rest is not shown", "dim")


def _rows_to_show(difference: Difference, width: int) -> tuple[list[Row], bool]:
    found: list[Row] = []
    edited = 0
    for row in rows(difference.structure, width):
        if (edited := edited + row.edited) > MOST_ROWS:
            return found, True
        found.append(row)
    return found, False


def _shown(all_rows: list[Row]) -> list[bool]:
    shown: list[bool] = []
    for edited, run in groupby(all_rows, key=lambda row: row.edited):
        count = len(list(run))
        before = CONTEXT if shown else 0
        after = CONTEXT if len(shown) + count < len(all_rows) else 0
        gap = count - before - after
        whole = edited or gap < LEAST_GAP
        shown += [True] * count if whole else [True] * before + [False] * gap + [True] * after
    return shown


def _hunk(hunk: list[Row], width: int) -> Iterator[Text]:
    """Rows that are shown together, moved left as far as the shallowest allows."""
    shallowest = min(cell.depth for row in hunk for cell in row.cells if cell)
    most_indent = max(width - LEAST_ROOM - 4, 0)
    for row in hunk:
        columns = [_fitted(cell, shallowest, most_indent, width, row.edited) for cell in row.cells]
        old, new = row.cells
        mark = " " if not row.edited else "|" if old and new else "<" if old else ">"
        for line in range(max(map(len, columns))):
            left, right = (column[line] if line < len(column) else Text() for column in columns)
            yield _line(left, mark, right, width)


def _fitted(
    cell: HalfRow | None, shallowest: int, most_indent: int, width: int, edited: bool
) -> list[Text]:
    """The cell's lines. An edit is folded so that none of it is lost; other code is cut short."""
    if cell is None:
        return []
    indent = min(2 * (cell.depth - shallowest), most_indent)
    room, text = width - indent, cell.text
    if not edited and text.cell_len > room:
        text = text.copy()
        text.truncate(room - 3)
        text.append("...")
    lines: list[Text] = []
    while text.plain and len(lines) < CONTEXT + 1:
        line = text[:room]
        while line.cell_len > room:
            line = line[:-1]
        lines.append(Text(" " * indent) + line)
        text = text[len(line) :]
    return lines


def _line(left: Text, mark: str, right: Text, width: int) -> Text:
    gap = " " * (width - left.cell_len + 1)
    line = Text.assemble(left, gap, (mark, "bold"), " ", right, no_wrap=True, overflow="crop")
    line.rstrip()
    return line


def _edit_list(difference: Difference, width: int) -> Iterator[Text]:
    edits = difference.edits
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(e.kind for e in edits).items())
    yield Text(f"{counted(len(edits), 'edit')}: {kinds}", "bold")
    for edit in islice(edits, MOST_EDITS):
        places = [
            "{}:{}:{}".format("AB"[file], *difference.place(side, file))
            for file, side in enumerate((edit.old, edit.new))
            if side
        ]
        start = Text.assemble("  ", (f"{edit.kind:9}", _STYLES.get(edit.kind, "yellow")))
        start.append(f" {' '.join(places):15} ", "dim")
        yield start + Text(printable(_description(edit, max(width - len(start), 20))))
    if len(edits) > MOST_EDITS:
        yield Text(f"  ... and {len(edits) - MOST_EDITS:,} more; --json lists them all", "dim")


def _description(edit: Edit, room: int) -> str:
    if edit.kind is EditKind.CHANGED and edit.old and edit.new:
        return " -> ".join(brief(side.form, room // 2 - 2) for side in (edit.old, edit.new))
    side = edit.new if edit.kind in (EditKind.INSERTED, EditKind.WRAPPED) else edit.old
    return brief(side and side.form, room)
