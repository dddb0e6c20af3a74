"""One function for each job. Extra keyword arguments are settings, as with `--set`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.program import load_program, parse_program
from sexp_rgp.api.controller import Controller
from sexp_rgp.api.results import Diff, Evaluated, Evolved, Lived
from sexp_rgp.settings import choose_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

if TYPE_CHECKING:
    from sexp_rgp.runs.plans import RunOptions

Name: TypeAlias = str | Path
MAX_WORKERS = 1024


def load(program: Controller | Name, world: Name | None = None, **settings: Any) -> Controller:
    """A .sexp file, a run folder's champion or a bundled program. Nothing in it is evaluated."""
    if isinstance(program, str | Path):
        program = Controller(load_program(program))
    if not isinstance(program, Controller):
        advice = "; use its `best`" * isinstance(program, Evolved)
        raise RgpError(f"expected a Controller or a path, not {type(program).__name__}{advice}")
    return program.moved(None if world is None else _world_name(world), _changes(settings))


def parse(text: str, world: Name | None = None, **settings: Any) -> Controller:
    """A program from its text."""
    return load(Controller(parse_program(Source("<text>", text), Path())), world, **settings)


def run(
    program: Controller | Name,
    world: Name | None = None,
    *,
    seed: int | None = None,
    **settings: Any,
) -> Lived:
    """Give a controller one lifetime."""
    controller = load(program)
    opened = load(controller, world, **settings).require_world()
    return Lived(live(controller.program, opened, choose_seed(seed)))


def evaluate(
    programs: Controller | Name | Sequence[Controller | Name] | Mapping[str, Controller | Name],
    world: Name | None = None,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Evaluated:
    """Score a program, or several on the same fresh lifetimes. `episodes` is the count in all."""
    from sexp_rgp.engine.executor import Executor
    from sexp_rgp.runs import evaluation

    _check_workers(workers)
    named = [(name, load(program)) for name, program in _named(programs)]
    worlds = [
        load(controller, world, **settings).world if world or controller.world else None
        for _, controller in named
    ]
    candidates = evaluation.candidates_of([(name, one.program) for name, one in named], worlds)
    lifetimes, seed = evaluation.lifetimes_for(episodes, candidates[0].world), choose_seed(seed)
    with Executor(workers, scheduler=scheduler) as executor:
        return Evaluated(evaluation.evaluate(candidates, lifetimes, seed, executor))


def _named(programs: Any) -> list[tuple[str, Controller | Name]]:
    """A file goes by its name, and a `Controller` by its place, unless a mapping names them."""
    if isinstance(programs, Mapping):
        return [(str(name), program) for name, program in programs.items()]
    is_one = isinstance(programs, str) or not isinstance(programs, Iterable)
    return [
        (str(program) if isinstance(program, str | Path) else f"program {number}", program)
        for number, program in enumerate([programs] if is_one else programs, 1)
    ]


def evolve(
    world: Name,
    *,
    seed: int | None = None,
    time_limit: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    starters: Sequence[Controller | Name] = (),
    vocabulary: Controller | Name | None = None,
    search: str | None = None,
    paper: bool = False,
    out: Name | None = None,
    progress: bool = False,
    **settings: Any,
) -> Evolved:
    """Search for a controller. An interruption returns the best so far."""
    from sexp_rgp.runs import evolving
    from sexp_rgp.search.catalog import search_name
    from sexp_rgp.search.job import new_job

    if isinstance(starters, Controller | str | Path):
        starters = [starters]
    job = new_job(
        open_world(_world_name(world), _changes(settings)),
        choose_seed(seed),
        search_name(search, paper),
        tuple(load(starter).program for starter in starters),
        None if vocabulary is None else load(vocabulary).program,
        given=settings,
    )
    folder = None if out is None else Path(out)
    with _controls(workers, scheduler, progress) as controls:
        return Evolved(evolving.evolve(job, folder, time_limit, controls))


def resume(
    folder: Name,
    world: Name | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Evolved:
    """Go on with the search in a run folder. A world that imports a module must be named."""
    from sexp_rgp.runs import evolving

    named = [] if world is None else [_world_name(world)]
    with _controls(workers, scheduler, progress) as controls:
        return Evolved(evolving.resume(Path(folder), named, controls))


def simplify(
    program: Controller | Name, world: Name | None = None, *, minimal: bool = False, **settings: Any
) -> Controller:
    """A smaller program with the same lifetime, or with `minimal` the same reachable policy."""
    from sexp_rgp.trees.simplify import simplify

    controller = load(program, world, **settings)
    result = simplify(controller.program, controller.world, minimal=minimal)
    return Controller(result.program, controller.world, result.notes)


def diff(
    a: Controller | Name,
    b: Controller | Name,
    world: Name | None = None,
    *,
    seed: int = 0,
    **settings: Any,
) -> Diff:
    """What changed from A to B: in structure and, in `world` or else their own, in behaviour."""
    from sexp_rgp.trees.diff.difference import diff, with_behaviour

    old, new = load(a), load(b)
    host = old if old.program.in_world is not None or new.program.in_world is None else new
    opened = load(host, world, **settings).world
    programs, seed = (old.program, new.program), choose_seed(seed)
    found = diff(*programs)
    if opened is not None:
        named = None if world is None else _world_name(world)
        found = with_behaviour(found, programs, opened, seed, named, _changes(settings))
    return Diff(found)


def export(
    program: Controller | Name,
    world: Name | None = None,
    *,
    to: Literal["python", "c", "dot"] = "python",
    seed: int = 0,
    force: bool = False,
    **settings: Any,
) -> str:
    """The text of a file with no dependencies. The controller's choices are learned first."""
    from sexp_rgp.trees.export.exporting import export

    controller = load(program)
    opened = None if to == "dot" else load(controller, world, **settings).require_world()
    return export(controller.program, opened, to, choose_seed(seed), force).text


def _world_name(world: object) -> str:
    if not isinstance(world, str | Path):
        advice = 'register an environment with gymnasium.register, then name it as "gym:ID"'
        raise RgpError(f"a world is a name or a path, not {type(world).__name__}; {advice}")
    return str(world)


def _changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Python cannot spell `lambda` as a keyword argument, so it is `lambda_`."""
    return {name.removesuffix("_"): value for name, value in settings.items()}


def _check_workers(workers: int | None) -> None:
    if workers is not None and not (type(workers) is int and 1 <= workers <= MAX_WORKERS):
        raise RgpError(f"`workers` is a whole number from 1 to {MAX_WORKERS:,}, not {workers!r}")


@contextmanager
def _controls(workers: int | None, scheduler: str | None, progress: bool) -> Iterator[RunOptions]:
    from sexp_rgp.runs.plans import RunOptions
    from sexp_rgp.views.terminal.progress import RunMeter

    _check_workers(workers)
    with RunMeter() as meter:
        quiet = RunOptions(workers=workers, scheduler=scheduler)
        yield meter.controls(workers, scheduler) if progress else quiet
