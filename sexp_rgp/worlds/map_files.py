"""Maps from their files: ours, racetracks with a size header, MovingAI's and micromouse mazes."""

import re
from collections.abc import Mapping, Sequence
from itertools import product

from sexp_rgp.settings import Settings
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.wording import counted
from sexp_rgp.worlds import suffix_by_opening
from sexp_rgp.worlds.benchmark_track import BenchmarkTrack
from sexp_rgp.worlds.grids import (
    Cell,
    Grid,
    check_side,
    check_width,
    lines_in,
    ragged_grid,
    read_grid,
    stripped,
)
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import World

Places = Mapping[str, Span]  # where each setting was written

MAZE = {"#": "wall", ".": "floor", "S": "start", "G": "goal", "*": "subgoal", "D": "door"}
TRACK = {"#": "off track", ".": "track", "S": "start", "F": "finish"}
SIZED_TRACK = TRACK | {"X": "off track", " ": "track", "O": "track", "G": "finish"}
TERRAIN = {".": "ground", "G": "ground", "S": "swamp", "W": "water", "T": "trees"} | dict.fromkeys(
    "@O", "out of bounds"
)
POSTS = "oO+"


def open_maze(source: Source, settings: Settings, places: Places) -> World:
    lines = stripped(lines_in(source))
    if lines and re.match(f"[{POSTS}][- ]", lines[0].text):
        return Maze(_with_ends(_micromouse(source), settings, places))
    return Maze(_with_ends(read_grid(source, lines, MAZE), settings, places))


def open_track(source: Source, _settings: Settings, _places: Places) -> World:
    lines = stripped(lines_in(source))
    if lines and re.match(r"[0-9]|dim:", lines[0].text.lower()):
        return BenchmarkTrack(_sized_track(source))
    return Racetrack(read_grid(source, lines, TRACK))


def open_movingai(source: Source, settings: Settings, places: Places) -> World:
    terrain = read_terrain(source)
    # No move leads between water and land, so only the one on which the route starts is open.
    is_afloat = len(settings.start) == 2 and terrain.holds(
        settings.start[0], settings.start[1], "W"
    )
    grid = terrain.translated(".GSWT@O", "###.###" if is_afloat else "...####")
    if not (settings.start and settings.goal):
        advice = "give its .scen file as the world"
        if cells := grid.find("."):
            ends = "--set start={},{} --set goal={},{}".format(*cells[0], *cells[-1])
            advice += f", or both ends, as in {ends}"
        raise grid.error(f"a MovingAI map marks no start or goal; {advice}")
    return Maze(_with_ends(grid, settings, places))


def open_text(source: Source, settings: Settings, places: Places) -> World:
    """A map under a suffix that says nothing of its kind."""
    if (suffix := suffix_by_opening(source.text)) is None:
        kinds = "a racetrack with a size header, a MovingAI map or a micromouse maze"
        advice = "a map of our own kind must end in .maze or .track"
        raise RgpError(f"this does not begin like {kinds}; {advice}", Span(source, 0, 1))
    readers = {".maze": open_maze, ".track": open_track, ".map": open_movingai}
    return readers[suffix](source, settings, places)


def _with_ends(grid: Grid, settings: Settings, places: Places) -> Grid:
    """The maze with its start and goal moved to where the settings say."""
    if settings.start and settings.start == settings.goal:
        raise RgpError(f"the start and the goal are both {settings.goal}", places.get("goal"))
    given = {"S": "start", "G": "goal"}
    given = {mark: name for mark, name in given.items() if getattr(settings, name)}
    grid = grid.translated("".join(given), "." * len(given))
    for mark, name in given.items():
        cell = getattr(settings, name)
        if len(cell) != 2:
            raise RgpError(f"`{name}` takes an x and a y, like 3,4", places.get(name))
        if not grid.holds(cell[0], cell[1], ".*D"):
            corner = (grid.width - 1, grid.height - 1)
            layout = f"(0, 0) is the bottom left, and {corner} the top right"
            message = f"the {name} cannot be {cell}, which is not a free cell; {layout}"
            if name not in places and cell[0] < grid.width and cell[1] < grid.height:
                raise grid.error(message, cell)
            raise RgpError(message, places.get(name))
        grid = grid.marked([cell], mark)
    return grid


def _sized_track(source: Source) -> Grid:
    """Its header is `rows,columns` on one line, or the width and then the height on two."""
    lines = lines_in(source)
    first, *others = stripped(lines)
    if found := re.fullmatch(r"(?:dim:\s*)?([0-9]{1,9})[\s,]+([0-9]{1,9})", first.text.lower()):
        (height, width), last = map(int, found.groups()), first
    elif others and all(re.fullmatch(r"[0-9]{1,9}", each.text) for each in (first, others[0])):
        width, height, last = int(first.text), int(others[0].text), others[0]
    else:
        forms = "the rows and columns, like `11,37`, or the width and the height on a line each"
        raise RgpError(f"a track's size header has {forms}", first)
    check_side(max(width, height), first)
    lines = [line for line in lines if line.start > last.end]
    rows = stripped(lines)
    # Where the track is drawn in spaces, an editor may have cut them from the ends of its rows.
    is_spaced = any(" " in row.text for row in rows) or not any("." in row.text for row in rows)
    if is_spaced:
        rows = _spaced_rows(lines, height)
    grid = _of_height(ragged_grid(source, rows, SIZED_TRACK), height, first)
    if is_spaced:
        grid = grid._replace(rows=tuple(row.ljust(width) for row in grid.rows))
    check_width(grid, width, "the header says")
    return grid.translated("X OG", "#..F")


def _spaced_rows(lines: Sequence[Span], height: int) -> list[Span]:
    """A blank line is a row of track, unless there are rows enough without."""
    rows = [line for line in lines if line.text.strip()]
    if len(rows) < height:
        rows = list(lines)
        while rows and not (rows[-1].text.strip() if len(rows) > height else rows[-1].text):
            rows.pop()
    return [row._replace(end=row.start + len(row.text.rstrip())) for row in rows]


def _of_height(grid: Grid, height: int, header: Span) -> Grid:
    if grid.height != height:
        message = f"the header says {counted(height, 'row')}, and the map has {grid.height:,}"
        raise RgpError(message, header)
    return grid


def read_terrain(source: Source) -> Grid:
    """A MovingAI map, in its own letters."""
    lines, sizes = stripped(lines_in(source)), {}
    for line in lines[:4]:
        if found := re.fullmatch(r"(height|width)\s+([0-9]{1,9})", line.text.lower()):
            sizes[found[1]] = int(found[2]), line
    for index, form in enumerate(("type octile", "height N", "width N", "map")):
        line = lines[index] if index < len(lines) else Span(source, 0, 1)
        word = form.split()[0]
        if not (word in sizes if "N" in form else line.text.lower().split()[:1] == [word]):
            header = "four lines: `type octile`, `height N`, `width N` and `map`"
            raise RgpError(f"`{form}` is missing here; a MovingAI map begins with {header}", line)
    grid = _of_height(ragged_grid(source, lines[4:], TERRAIN), *sizes["height"])
    check_width(grid, sizes["width"][0], "the header says")
    return grid


def _micromouse(source: Source) -> Grid:
    """Lines of posts and walls take turns with lines of cells. The outer wall is taken as whole."""
    lines = [line for line in lines_in(source) if line.text.strip()]
    top = stripped(lines)[0]
    indent, length = top.start - lines[0].start, len(top.text)
    pitch = next((at for at in range(2, length) if top.text[at] in POSTS), length)
    if (length - 1) % pitch:
        raise RgpError("a micromouse maze's top line has evenly spaced posts, like o---o---o", top)
    width, height = (length - 1) // pitch, len(lines) // 2
    check_side(max(width, height), top)
    texts = [_maze_line(line, indent, length, pitch, n % 2 == 0) for n, line in enumerate(lines)]
    if len(lines) % 2 == 0 or not height:
        raise RgpError("a micromouse maze ends with a line of posts, like its first", lines[-1])
    rows: list[str] = []
    walls: set[tuple[Cell, Cell]] = set()
    for y, (row, above) in enumerate(zip(texts[-2::-2], texts[-3::-2], strict=True)):
        insides = [row[at + 1 : at + pitch].strip() for at in range(0, length - 1, pitch)]
        rows.append("".join(inside[:1].upper() or "." for inside in insides))
        walls |= {((x - 1, y), (x, y)) for x in range(1, width) if row[x * pitch] == "|"}
        if y + 1 < height:
            roofed = (x for x in range(width) if "-" in above[x * pitch + 1 : (x + 1) * pitch])
            walls |= {((x, y), (x, y + 1)) for x in roofed}
    offsets = tuple(line.start + indent + pitch // 2 for line in lines[-2::-2])
    grid = Grid(source, tuple(rows), offsets, pitch, frozenset(walls))
    if not grid.find("S"):
        grid = grid.marked([(0, 0)], "S")
    if not grid.find("G"):
        centre = product({(width - 1) // 2, width // 2}, {(height - 1) // 2, height // 2})
        grid = grid.marked([cell for cell in centre if grid.holds(*cell, ".")], "G")
    return grid


def _maze_line(line: Span, indent: int, length: int, pitch: int, has_posts: bool) -> str:
    """A line of a micromouse maze, checked, and as long as the top one."""
    text = line.text.rstrip()
    for column, character in enumerate(text):
        at = column - indent
        if not 0 <= at < length:
            allowed, wanted = "", "nothing, since it is outside the top line's posts"
        elif at % pitch:
            allowed, wanted = ("-", "`-`") if has_posts else ("SGsg", "`S` or `G`")
        else:
            allowed, wanted = (POSTS + ".-|", "a post") if has_posts else ("|", "`|`")
        if character not in allowed + " ":
            place = Span(line.source, line.start + column, line.start + column + 1)
            message = f"{character!r} is out of place; here a micromouse maze may have {wanted}"
            raise RgpError(message, place)
    return text[indent:].ljust(length)
