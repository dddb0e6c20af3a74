"""The jobs as Python users call them. Extra keyword arguments are settings, as with `--set`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from sexp_rgp.agent.program import load_program, parse_program
from sexp_rgp.api import jobs
from sexp_rgp.api.controller import Controller
from sexp_rgp.api.launching import Launch
from sexp_rgp.api.results import Diff, Evaluated, Evolved, Exported, Lived, Tuned
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import read_source, stored_source
from sexp_rgp.syntax.source import Source
from sexp_rgp.syntax.wording import not_installed
from sexp_rgp.trees.export import WORLDLESS, Language, Options, language_for
from sexp_rgp.trees.importing import Tool
from sexp_rgp.trees.importing.fitting import alone
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.gym.given import given_name

if TYPE_CHECKING:
    import gymnasium

    from sexp_rgp.api.showing import Shown

_FILE_NAME = r"[\w./\\:~-]+\.(?i:txt|stat|bst|out|log)"

Name: TypeAlias = str | Path
WorldLike: TypeAlias = "Name | gymnasium.Env[Any, Any] | Callable[..., gymnasium.Env[Any, Any]]"


def load(program: Controller | Name, world: WorldLike | None = None, **settings: Any) -> Controller:
    """A .sexp file, a run folder's champion or a bundled program. Nothing in it is evaluated."""
    if isinstance(program, str | Path):
        program = Controller(load_program(program))
    if not isinstance(program, Controller):
        advice = "; use its `best`" if isinstance(program, Evolved) else ""
        raise RgpError(f"expected a Controller or a path, not {type(program).__name__}{advice}")
    return program.moved(*_where(world, settings))


def parse(text: str, world: WorldLike | None = None, **settings: Any) -> Controller:
    """A program from its text."""
    return load(Controller(parse_program(Source("<text>", text), Path())), world, **settings)


def import_tree(
    source: object,
    world: WorldLike | None = None,
    *,
    tool: Tool | None = None,
    inputs: Mapping[str, str] | None = None,
    tree: int | None = None,
    **settings: Any,
) -> Controller:
    """Another tool's tree: a file, a text, or an object that prints as one, as DEAP's trees do."""
    text = str(source)
    is_file = isinstance(source, Path) or os.path.isfile(text) or re.fullmatch(_FILE_NAME, text)  # noqa: PTH113  (never raises)
    name, changes = _where(world, settings)
    opened = None if name is None else open_world(name, changes)
    printed = read_source(text) if is_file else stored_source("<text>", text)
    return jobs.import_tree(printed, opened, tool=tool, inputs=inputs, tree=tree)


def run(
    program: Controller | Name,
    world: WorldLike | None = None,
    *,
    seed: int | None = None,
    trace: Name | None = None,
    **settings: Any,
) -> Lived:
    """Give a controller one lifetime. `trace` names a CSV file, which gets a row a step."""
    path = None if trace is None else Path(trace)
    return jobs.run(_runnable(program, world), *_where(world, settings), seed=seed, trace=path)


def show(
    programs: Controller | Name | Sequence[Controller | Name] | Mapping[str, Controller | Name],
    world: Name | None = None,
    *,
    signals: str | Sequence[str] | None = None,
    axes: Sequence[str] = (),
    seed: int | None = None,
    **settings: Any,
) -> Shown:
    """Draw the signals of one program or several on the same episode, or else one's policy."""
    from sexp_rgp.api import showing

    named = [(name, load(program)) for name, program in _named(programs)]
    signals = None if signals is None else showing.names_in(signals)
    return showing.show(
        named, *_where(world, settings), signals=signals, axes=showing.names_in(axes), seed=seed
    )


def evaluate(
    programs: Controller | Name | Sequence[Controller | Name] | Mapping[str, Controller | Name],
    world: WorldLike | None = None,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Evaluated:
    """Score a program, or several on the same fresh lifetimes. `episodes` is the count in all."""
    launch = Launch(workers, scheduler, progress=False)
    named = [(name, load(program)) for name, program in _named(programs)]
    return jobs.evaluate(
        named, *_where(world, settings), episodes=episodes, seed=seed, launch=launch
    )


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
    world: WorldLike,
    *,
    seed: int | None = None,
    time_limit: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    starters: Sequence[Controller | Name] = (),
    vocabulary: Controller | Name | None = None,
    teacher: Any = None,
    search: str | None = None,
    paper: bool = False,
    out: Name | None = None,
    progress: bool = False,
    **settings: Any,
) -> Evolved:
    """Search for a controller. An interruption returns the best so far."""
    from sexp_rgp.api import searches

    if isinstance(starters, Controller | str | Path):
        starters = [starters]
    return searches.evolve(
        open_world(_world_name(world), _changes(settings)),
        settings,
        seed=seed,
        search=search,
        paper=paper,
        starters=[load(starter).program for starter in starters],
        vocabulary=None if vocabulary is None else load(vocabulary).program,
        teacher=teacher,
        out=None if out is None else Path(out),
        time_limit=time_limit,
        launch=Launch(workers, scheduler, progress),
    )


def tune(
    program: Controller | Name,
    world: WorldLike | None = None,
    *,
    only: str | Sequence[str] = (),
    seed: int | None = None,
    time_limit: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: Name | None = None,
    progress: bool = False,
    **settings: Any,
) -> Tuned:
    """Find better numbers for a program, and keep the rest of its text. Its file is not changed."""
    from sexp_rgp.api import searches

    controller = _runnable(program, world)
    return searches.tune(
        controller.program,
        controller.open_world(*_where(world, settings)) or controller.require_world(),
        _changes(settings),
        only=[only] if isinstance(only, str) else [str(name) for name in only],
        seed=seed,
        out=None if out is None else Path(out),
        time_limit=time_limit,
        launch=Launch(workers, scheduler, progress),
    )


def resume(
    folder: Name,
    world: WorldLike | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Evolved:
    """Go on with the search in a run folder. A world of your own code must be given again."""
    from sexp_rgp.api import searches
    from sexp_rgp.runs.folders import read_record

    if (command := read_record(Path(folder)).command) not in ("evolve", "tune"):
        raise RgpError(f"{folder} was made by `rgp {command}`, and is not a run of evolution")
    named = [] if world is None else [_world_name(world)]
    return cast(
        Evolved, searches.resume(Path(folder), named, launch=Launch(workers, scheduler, progress))
    )


def simplify(
    program: Controller | Name,
    world: WorldLike | None = None,
    *,
    minimal: bool = False,
    algebraic: bool = False,
    **settings: Any,
) -> Controller:
    """A smaller program with the same lifetime, or with `minimal` the same reachable policy.

    `algebraic` also uses the algebra of real numbers, so the last bits may differ.
    """
    controller = load(program, world, **settings)
    result = jobs.simplify(controller, minimal=minimal, algebraic=algebraic)
    return Controller(result.program, controller.world, result.notes)


def diff(
    a: Controller | Name,
    b: Controller | Name,
    world: WorldLike | None = None,
    *,
    seed: int = 0,
    **settings: Any,
) -> Diff:
    """What changed from A to B: in structure and, in `world` or else their own, in behaviour."""
    old, new = load(a), load(b)
    texts = old.program.source, new.program.source
    return jobs.diff(texts, (old, new), *_where(world, settings), seed=seed)


def export(
    program: Controller | Name,
    world: WorldLike | None = None,
    *,
    to: Language | None = None,
    name: str | None = None,
    float: bool = False,
    learning: bool = False,
    out: Name | None = None,
    overwrite: bool = False,
    seed: int = 0,
    force: bool = False,
    **settings: Any,
) -> Exported:
    """The text of a file with no dependencies. Its choices are learned first, or go on `learning`.

    For C, `name` is a prefix and `float` asks for single precision. `out` is a file to save it in.
    """
    options, path = Options(name, float, learning), None if out is None else Path(out)
    to = to or language_for(options, path)
    controller = load(program)
    if to not in WORLDLESS and world is None and alone(controller.program) is None:
        controller.require_world()
    asked: dict[str, Any] = {"seed": seed, "force": force, "out": path, "overwrite": overwrite}
    exported = jobs.export(controller, *_where(world, settings), to=to, options=options, **asked)
    text = Exported(exported.text)
    text.notes = tuple(exported.report())
    return text


def make_env(world: Name, **settings: Any) -> gymnasium.Env[Any, Any]:
    """One of our worlds as a Gymnasium environment, for training something else on it."""
    from importlib.util import find_spec

    if find_spec("gymnasium") is None:
        raise RgpError(not_installed("Gymnasium", "gym"))
    from sexp_rgp.worlds.gym.environment import WorldEnv

    opened = open_world(_world_name(world), _changes(settings))
    if opened.is_external:
        raise RgpError(f"{opened.base} is Gymnasium's already; open it with `gymnasium.make`")
    return WorldEnv(opened)


def _runnable(program: Controller | Name, world: WorldLike | None) -> Controller:
    """If it has no world, the error says how to give it one from Python."""
    controller = load(program)
    if world is None:
        controller.require_world()
    return controller


def _where(
    world: WorldLike | None, settings: Mapping[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    return None if world is None else _world_name(world), _changes(settings)


def _world_name(world: object) -> str:
    return str(world) if isinstance(world, str | Path) else given_name(world)


def _changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Python cannot spell `lambda` as a keyword argument, so it is `lambda_`."""
    return {name.removesuffix("_"): value for name, value in settings.items()}
