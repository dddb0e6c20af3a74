"""MovingAI's scenario files, each line of which gives a start and a goal on a map."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from sexp_rgp.settings import Settings
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.wording import counted
from sexp_rgp.worlds.grids import Cell, lines_in, stripped
from sexp_rgp.worlds.map_files import read_terrain

SUFFIXES = (".map", ".scen")
LINE = re.compile(r"[0-9]+\s+(\S.*?)" + 6 * r"\s+([0-9]{1,9})" + r"(?:\s+\S+)?")
FIELDS = "a bucket, a map, its width and height, the start's x and y, the goal's, and a length"


class Scenario(NamedTuple):
    """In our coordinates, where y grows north. In the file it grows south."""

    line: Span
    map_name: str
    size: tuple[int, int]
    start: Cell
    goal: Cell


def with_scenario(
    path: Path, map: Source | None, settings: Settings
) -> tuple[Source, Scenario | None]:
    """The map of a .map or .scen file, and any scenario that its settings still need."""
    is_scenario, is_settled = path.suffix.lower() == ".scen", bool(settings.start and settings.goal)
    if not is_scenario:
        map = map or read_source(path)
    if map and is_settled:
        return map, None
    beside = [path] if is_scenario else [Path(f"{path}.scen"), path.with_suffix(".scen")]
    file = next(filter(os.path.exists, beside), beside[0])
    if map and not os.path.exists(file):  # noqa: PTH110  (never raises)
        if settings.scenario:
            advice = "put it there, or give the .scen file as the world"
            raise RgpError(f"`scenario` needs a scenario file, and there is no {file}; {advice}")
        return map, None
    scenario = _chosen(read_source(file), settings.scenario)
    map = map or read_source(_map_of(scenario, path.parent))
    terrain = read_terrain(map)
    if scenario.size != (terrain.width, terrain.height):
        sizes = "{} by {} cells, and {} has {} by {}"
        sizes = sizes.format(*scenario.size, map.name, terrain.width, terrain.height)
        raise RgpError(f"this scenario is for a map of {sizes}", scenario.line)
    return map, scenario


def _chosen(source: Source, number: int) -> Scenario:
    """Counting from 1, or from -1 at the end. For 0, the first that has somewhere to go."""
    lines = [line for line in stripped(lines_in(source)) if line.text[:7].lower() != "version"]
    if max(abs(number), 1) > len(lines):
        has = f"this file has {counted(len(lines), 'scenario')}"
        raise RgpError(f"{has}, so there is no number {number or 1}", Span(source, 0, 1))
    if number:
        return _parsed(lines[number - 1 if number > 0 else number])
    return next((s for s in map(_parsed, lines) if s.start != s.goal), _parsed(lines[0]))


def _parsed(line: Span) -> Scenario:
    if not (found := LINE.fullmatch(" ".join(line.text.split()))):
        raise RgpError(f"a scenario has {FIELDS}", line)
    width, height, x, y, goal_x, goal_y = map(int, found.groups()[1:])
    if max(x, goal_x) >= width or max(y, goal_y) >= height:
        raise RgpError(f"this scenario leaves its map of {width} by {height} cells", line)
    start, goal = (x, height - 1 - y), (goal_x, height - 1 - goal_y)
    return Scenario(line, found[1], (width, height), start, goal)


def _map_of(scenario: Scenario, folder: Path) -> Path:
    written = PureWindowsPath(scenario.map_name)  # which takes either kind of slash
    paths = folder / written.name, folder / written.as_posix()
    if found := next(filter(os.path.isfile, paths), None):
        return found
    raise RgpError(f"this scenario needs its map, {written.name}, beside it", scenario.line)
