"""From the files of a study to its cases, each with the job of every arm."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from sexp_rgp.agent.program import Program, load_program
from sexp_rgp.runs.cycling import new_cycle
from sexp_rgp.runs.studies.baselines import new_baseline
from sexp_rgp.runs.studies.design import Arm, Case, Study, check_arms, file_name, new_study
from sexp_rgp.runs.studies.files import (
    ALGORITHMS,
    CycleFile,
    EvolutionFile,
    FigureTable,
    checked,
    command_of,
    evolution_file,
    placed_at,
    study_source,
)
from sexp_rgp.search.catalog import PAPER, SEARCHES, check_settings
from sexp_rgp.search.job import Job, job_to_table, new_job
from sexp_rgp.settings import LIFETIME_NAMES, plain_name, setting_of
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.tables import place_of, read_table
from sexp_rgp.worlds.catalog import anchored, open_world
from sexp_rgp.worlds.gym import needs_trust
from sexp_rgp.worlds.world import World

MAX_NESTING = 8
MAX_GENERATIONS = 10**7  # over all the runs of a case, since their history is held in memory
BATCH_LIFETIMES = 12_500  # some tens of milliseconds of the paper's search


class Overrides(NamedTuple):
    """What the command line changes in every case."""

    runs: int | None
    settings: Mapping[str, Any]


def read_study(names: Sequence[str], runs: int | None, settings: Mapping[str, Any]) -> Study:
    sources, overrides = [study_source(name) for name in names], Overrides(runs, settings)
    command, *others = set(map(command_of, sources))
    if others:
        raise RgpError("studies of cycle and of evolve cannot share a folder")
    read_cases = _cycle_cases if command == "cycle" else _evolution_cases
    return new_study(command, [case for one in sources for case in read_cases(one, overrides)])


def _cycle_cases(source: Source, overrides: Overrides) -> list[Case]:
    """A case for each figure, and an arm for each of its curves."""
    file = checked(read_table(source), CycleFile, source)
    figures = {name: checked(table, FigureTable, source) for name, table in file.figures.items()}
    check_arms(sum(len(figure.curves) for figure in figures.values()))
    runs, cases = overrides.runs or file.runs, []
    for name, figure in figures.items():
        arms = []
        for label, curve in figure.curves.items():
            changes = {plain_name(key): value for key, value in curve.items()}
            method = str(changes.pop("method", "hybrid"))
            places = dict.fromkeys(changes, place_of(label, source))
            with placed_at(label, source):
                world = _world(file.world, "world", source, changes, places, overrides.settings)
                plan = new_cycle(world, method, 0, figure.paper, [*changes, *overrides.settings])
            arms.append(Arm(label, plan.to_table()))
        cases.append(Case(file_name([name]) or "figure", figure.about, runs, False, tuple(arms)))
    return cases


def _evolution_cases(source: Source, overrides: Overrides, nesting: int = 0) -> list[Case]:
    file = evolution_file(source)
    cases = _own_cases(file, source, overrides) if file.worlds else []
    for name in file.include:
        if nesting >= MAX_NESTING:
            raise RgpError("studies include each other in a circle", place_of("include", source))
        with placed_at("include", source):
            included = study_source(name, Path(source.name).parent)
            cases += _evolution_cases(included, overrides, nesting + 1)
            check_arms(sum(len(case.arms) for case in cases))
    if not nesting:
        _check_heeded(overrides.settings, [arm for case in cases for arm in case.arms])
    return cases


def imported_worlds(cases: Sequence[Case]) -> list[str]:
    """The worlds in these cases that import a module."""
    stages = (stage for case in cases for arm in case.arms for stage in arm.job.get("worlds", ()))
    return [stage["base"] for stage in stages if needs_trust(stage["base"])]


def worlds_named(names: Sequence[str]) -> list[str]:
    """To name a study's file is to name each of its worlds."""
    worlds = []
    for name in names:
        source = read_source(name) if name.lower().endswith(".toml") else None
        if source and read_table(source).keys() & {"worlds", "include"}:
            worlds += imported_worlds(_evolution_cases(source, Overrides(None, {})))
        else:
            worlds.append(name)
    return worlds


def _own_cases(file: EvolutionFile, source: Source, overrides: Overrides) -> list[Case]:
    """A case for each world and varied value. With one algorithm, the values are the rivals."""
    counts = [len(values) for values in (file.worlds, *file.vary.values())]
    check_arms(math.prod(counts) * len(file.algorithms))
    baselines = _baselines(file, source)
    _check_clashes(file, source, overrides)
    points = [
        dict(zip(file.vary, row, strict=True)) for row in itertools.product(*file.vary.values())
    ]
    groups = [points] if len(file.algorithms) == 1 else [[point] for point in points]
    runs, cases = overrides.runs or file.runs, []
    for world, group in itertools.product(file.worlds, groups):
        arms = []
        for algorithm, point in itertools.product(file.algorithms, group):
            job = _job(file, source, world, [_variant(file, algorithm), point, overrides.settings])
            label = " ".join([algorithm, *_spelt(point if len(group) > 1 else {})])
            arms.append(_arm(label, job, runs * len(file.algorithms) * len(group)))
        # A fixed program is the same under all values that only bear on a search.
        matters = {*LIFETIME_NAMES, "changes"} & set(map(setting_of, file.vary))
        for name, point in itertools.product(baselines, group if matters else group[:1]):
            job = _job(file, source, world, [point, overrides.settings])
            label = " ".join([name, *_spelt(point if matters and len(group) > 1 else {})])
            arms.append(Arm(label, new_baseline(job, name, baselines[name]).to_table()))
        marks = [Path(world).name] if len(file.worlds) > 1 else []
        marks += _spelt(group[0] if len(groups) > 1 else {})
        name = file_name([Path(source.name).stem, *marks])
        champions = file.search != PAPER.name if file.champions is None else file.champions
        cases.append(Case(name, file.about, runs, champions, tuple(arms)))
    every_arm = [arm for case in cases for arm in case.arms]
    for key in [*file.settings, *file.vary]:
        with placed_at(key, source):
            _check_heeded([key], every_arm)
    for name, settings in file.variants.items():
        with placed_at(name, source):
            _check_heeded(settings, [arm for arm in every_arm if arm.label.split()[0] == name])
    return cases


def _check_heeded(settings: Iterable[str], arms: Sequence[Arm]) -> None:
    """Arms that share a setting may have different searches. It must bear on one of them."""
    names = [arm.job["search"] for arm in arms if not arm.job.get("baseline")]
    check_settings(settings, [SEARCHES[name] for name in names])


def _baselines(file: EvolutionFile, source: Source) -> dict[str, Program]:
    """By label. A path is relative to the study's file."""
    programs: dict[str, Program] = {}
    for name in file.baselines:
        path, label = Path(source.name).parent / name, file_name([Path(name).stem])
        with placed_at("baselines", source):
            if label in (*programs, *file.algorithms):
                raise RgpError(f"this study has two rivals called `{label}`; rename {name}")
            programs[label] = load_program(path if path.exists() or Path(name).suffix else name)
    return programs


def _check_clashes(file: EvolutionFile, source: Source, overrides: Overrides) -> None:
    """Refuse what would leave an arm with a label that is not true of it."""
    labelled = {"algorithm", *map(plain_name, file.vary)}
    for key in [*file.settings, *file.vary, *overrides.settings]:
        if plain_name(key) == "algorithm":
            place = None if key in overrides.settings else place_of(key, source)
            raise RgpError("a study names its algorithms in the list `algorithms`", place)
    for key in overrides.settings:
        if plain_name(key) in labelled:
            raise RgpError(f"--set cannot fix `{key}`, which is varied", place_of(key, source))


def _variant(file: EvolutionFile, name: str) -> dict[str, Any]:
    return {**({"algorithm": name} if name in ALGORITHMS else {}), **file.variants.get(name, {})}


def _job(
    file: EvolutionFile, source: Source, world: str, layers: Sequence[Mapping[str, Any]]
) -> Job:
    """The last layer is the command line's, and the rest are written in the file."""
    changes: dict[str, Any] = {}
    places: dict[str, Span] = {}
    for layer in [file.settings, *layers[:-1]]:
        changes |= {plain_name(key): value for key, value in layer.items()}
        places |= {plain_name(key): place_of(key, source) for key in layer}
    given = {plain_name(key): value for key, value in layers[-1].items()}
    search = given.pop("search", changes.pop("search", file.search))
    opened = _world(world, "worlds", source, changes, places, given)
    with placed_at("worlds" if search is None else "search", source):
        return new_job(opened, 0, search)


def _world(
    name: str,
    key: str,
    source: Source,
    changes: Mapping[str, Any],
    places: dict[str, Span],
    given: Mapping[str, Any],
) -> World:
    """The world named at this key, with the file's `changes` and then the command line's."""
    folder, given = Path(source.name).parent, {plain_name(k): v for k, v in given.items()}
    changes = {**anchored(msgspec.to_builtins(changes), folder), **given}
    places = {setting: place for setting, place in places.items() if setting not in given}
    return open_world(name, changes, folder=folder, places=places, span=place_of(key, source))


def _arm(label: str, job: Job, runs_in_case: int) -> Arm:
    settings = job.world.settings
    if job.search != PAPER.name:
        return Arm(label, job_to_table(job))
    if (rows := runs_in_case * settings.generations) > MAX_GENERATIONS:
        raise RgpError(f"these runs have {rows:,} generations; the limit is {MAX_GENERATIONS:,}")
    batch = BATCH_LIFETIMES // (settings.population * settings.generations)
    return Arm(label, job_to_table(job), max(1, batch))


def _spelt(point: Mapping[str, Any]) -> list[str]:
    return [
        f"{plain_name(key)}={msgspec.json.encode(value).decode().replace(chr(34), '')}"
        for key, value in point.items()
    ]
