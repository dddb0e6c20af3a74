"""Racetracks for tests."""

from hypothesis import strategies as st

from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

TURN = "#.....F ......F ...#### ...#### ...#### SSS####"


def track(rows, **settings):
    """A track from its rows, which may be separated by spaces."""
    return open_world("test.track", settings, map=Source("test.track", "\n".join(rows.split())))


@st.composite
def track_rows(draw):
    """A random track. Its west column and top row are open, and its dead ends are finishes."""
    width, height = draw(st.integers(2, 9)), draw(st.integers(2, 9))
    cells = st.sampled_from("......##S")
    rows = [["."] * width] + [
        [".", *(draw(cells) for _ in range(1, width))] for _ in range(1, height)
    ]
    rows[-1][0] = "S"
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            onward = [*row[x + 1 : x + 2], *([rows[y - 1][x]] if y else [])]
            if cell != "#" and set(onward) <= {"#"}:
                row[x] = "F"
    return " ".join("".join(row) for row in rows)
