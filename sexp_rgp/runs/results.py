"""A run's results: as files in its folder, as JSON, and as part of its last checkpoint."""

import json
from pathlib import Path
from typing import Any

import msgspec

from sexp_rgp.agent.program import parse_program
from sexp_rgp.runs.folders import FORMAT, decode, write_json
from sexp_rgp.runs.plans import Run
from sexp_rgp.search.performance import Evaluation
from sexp_rgp.search.protocol import Finalist, SearchResult
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import (
    check_writable,
    file_errors,
    read_source,
    write_atomically,
    write_source,
)
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.world import World

FILES = BEST, EVOLVED, FRONT, RESULT = "best.sexp", "evolved.sexp", "front", "result.json"


class FrontEntry(msgspec.Struct):
    nodes: int
    fitness: float | None
    standard_error: float | None  # None stands for what JSON cannot hold
    program: str | None  # a path


class SavedFinalist(msgspec.Struct, array_like=True):
    program: str
    evolved: str
    nodes: int
    fitness: str  # as text, since JSON has no infinity
    standard_error: str


class _Result(msgspec.Struct):
    front: list[FrontEntry]


def front_file(finalist: Finalist) -> Path:
    return Path(FRONT, f"{finalist.nodes}-nodes.sexp")


def front_entries(front: list[Finalist], folder: Path | None) -> list[FrontEntry]:
    return [
        FrontEntry(one.nodes, one.fitness, one.standard_error, _within(folder, front_file(one)))
        for one in front
    ]


def summary(run: Run) -> dict[str, Any]:
    """The run as plain JSON values."""
    folder = run.folder and str(run.folder)
    return {**_summary(run, run.folder), "seconds": run.seconds, "folder": folder}


def _summary(run: Run, folder: Path | None) -> dict[str, Any]:
    champion = run.search_result.champion
    return {
        "best_fitness": champion.fitness,
        "standard_error": champion.standard_error,
        "nodes": champion.nodes,
        "best_program": _within(folder, BEST),
        "generations": run.generations,
        **run.plan.figures(run),
        "seed": run.plan.seed,
        "world": run.search_result.world.name,
        "ending": run.ending,
        "front": msgspec.to_builtins(front_entries(run.search_result.front, folder)),
        **_comparison(run.search_result.comparison),
    }


def _comparison(found: Evaluation | str | None) -> dict[str, Any]:
    if found is None:
        return {}
    return {"comparison": {"error": found} if isinstance(found, str) else found.summary()}


def _within(folder: Path | None, name: Path | str) -> str | None:
    return None if folder is None else (folder / name).as_posix()


def write_results(run: Run, folder: Path) -> None:
    """Write the programs and `result.json`, none of which depends on the clock or the path."""
    champion = run.search_result.champion
    write_source(folder / BEST, champion.program.file_source())
    write_atomically(folder / EVOLVED, champion.evolved.text())
    front = {folder / front_file(finalist): finalist for finalist in run.search_result.front}
    with file_errors("write in", folder / FRONT):
        (folder / FRONT).mkdir(exist_ok=True)
        for path, finalist in front.items():
            write_atomically(path, finalist.program.text())
        write_json(folder / RESULT, {"format": FORMAT, **_summary(run, Path())})
        for outdated in set((folder / FRONT).glob("*-nodes.sexp")) - set(front):
            check_writable(outdated)
            outdated.unlink()


def read_front(folder: Path) -> list[FrontEntry]:
    """The front in a run folder, with paths relative to it. Empty if there is no result yet."""
    path = folder / RESULT
    return decode(read_source(path).text, _Result, path).front if path.is_file() else []


def pack_result(search_result: SearchResult) -> list[SavedFinalist]:
    """The champion, then the front."""
    return [
        SavedFinalist(program.text(), evolved.text(), int(nodes), str(fitness), str(error))
        for program, evolved, nodes, fitness, error, *_ in (
            search_result.champion,
            *search_result.front,
        )
    ]


def pack_comparison(search_result: SearchResult) -> str:
    """In Python's own JSON, which has infinity."""
    return json.dumps(search_result.comparison)


def unpack_result(saved: list[SavedFinalist], comparison: str, world: World) -> SearchResult:
    try:
        champion, *front = map(_finalist, saved)
        compared = msgspec.convert(json.loads(comparison), Evaluation | str | None)
    except (ValueError, msgspec.ValidationError):
        raise RgpError("its champion is missing, or a score is not a number") from None
    return SearchResult(world, champion, front, compared)


def _finalist(saved: SavedFinalist) -> Finalist:
    program = parse_program(Source(BEST, saved.program))
    evolved = parse_program(Source(EVOLVED, saved.evolved))
    return Finalist(
        program, evolved, saved.nodes, float(saved.fitness), float(saved.standard_error)
    )
