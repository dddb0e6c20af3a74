"""From a study's TOML file to its cases."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from sexp_rgp.agent.program import Program, load_program
from sexp_rgp.runs.studies.baselines import new_baseline
from sexp_rgp.runs.studies.baselines import read_plan as read_plan
from sexp_rgp.runs.studies.design import MAX_RUNS, Arm, Case, Overrides, check_arms, file_name
from sexp_rgp.runs.studies.sources import study_source
from sexp_rgp.search.catalog import PAPER, SEARCHES, check_settings, search_name
from sexp_rgp.search.job import Job, job_to_table, new_job
from sexp_rgp.settings import LIFETIME_NAMES, Algorithm, plain_name
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.tables import place_of, read_table
from sexp_rgp.worlds.catalog import anchored, open_world
from sexp_rgp.worlds.gym import needs_trust

ALGORITHMS: tuple[str, ...] = get_args(Algorithm)
MAX_NESTING = 8
MAX_GENERATIONS = 10**7  # over all the runs of a case, since their history is held in memory
BATCH_LIFETIMES = 12_500  # some tens of milliseconds of the paper's search

Names = Annotated[list[str], Meta(min_length=1)]


class StudyFile(msgspec.Struct, forbid_unknown_fields=True):
    about: str = ""
    command: Literal["evolve"] = "evolve"
    include: list[str] = []
    worlds: list[str] = []
    algorithms: Names = msgspec.field(default_factory=lambda: list(ALGORITHMS))
    baselines: list[str] = []
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)] = 10
    search: str | None = None
    paper: bool = False
    champions: bool | None = None
    settings: dict[str, Any] = {}
    vary: dict[str, Annotated[list[Any], Meta(min_length=1)]] = {}
    variants: dict[str, dict[str, Any]] = {}


SHAPES = {
    "about": "a string",
    "command": '"evolve" in a study that includes or is included',
    "include": 'a list like ["figure-11", "mine.toml"]',
    "worlds": 'a list like ["easy-maze", "rooms.maze"]',
    "algorithms": 'a list like ["gp", "rgp"]',
    "baselines": 'a list of programs, like ["pid.sexp"]',
    "runs": f"a whole number from 1 to {MAX_RUNS:,}",
    "search": 'a name like "lineages"',
    "paper": "true or false",
    "champions": "true or false",
    "settings": "a table of settings",
    "vary": "a table of lists, like p_mut = [0.1, 0.5]",
    "variants": "a table of settings for each, like [variants.bold]",
}


def read_cases(source: Source, overrides: Overrides, nesting: int = 0) -> list[Case]:
    file = _checked(source)
    cases = _own_cases(file, source, overrides) if file.worlds else []
    for name in file.include:
        if nesting >= MAX_NESTING:
            raise RgpError("studies include each other in a circle", place_of("include", source))
        with _at("include", source):
            included = study_source(name, Path(source.name).parent)
            cases += read_cases(included, overrides, nesting + 1)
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
            worlds += imported_worlds(read_cases(source, Overrides(None, {})))
        else:
            worlds.append(name)
    return worlds


def _checked(source: Source) -> StudyFile:
    table = read_table(source)
    for key, value in table.items():
        if key not in SHAPES:
            advice = did_you_mean(key, SHAPES) or "; settings belong under [settings]"
            raise RgpError(f"a study has no `{key}`{advice}", place_of(key, source))
        try:
            msgspec.convert({key: value}, StudyFile)
        except msgspec.ValidationError:
            raise RgpError(f"`{key}` takes {SHAPES[key]}", place_of(key, source)) from None
    file = msgspec.convert(table, StudyFile)
    if not file.worlds and not file.include:
        raise RgpError('a study needs a line like worlds = ["easy-maze"]', Span(source, 0, 1))
    if not file.worlds and (
        stray := next(iter(table.keys() - {"about", "command", "include"}), None)
    ):
        message = f"`{stray}` does not reach included studies, and this one has no `worlds`"
        raise RgpError(message, place_of(stray, source))
    file.variants = {name.lower(): settings for name, settings in file.variants.items()}
    if "algorithms" not in table and file.variants:
        file.algorithms = list(file.variants)
    file.algorithms = [name.lower() for name in file.algorithms]
    with _at("search", source):
        file.search = search_name(file.search, file.paper)
    _check_names(file, source)
    return file


def _check_names(file: StudyFile, source: Source) -> None:
    known = [*ALGORITHMS, *file.variants]
    for name in file.algorithms:
        if name not in known:
            advice = did_you_mean(name, known) or f"; there are {', '.join(known)}"
            raise RgpError(f"unknown algorithm `{name}`{advice}", place_of("algorithms", source))
    for name in file.variants:
        if not re.fullmatch(r"[^\W_][\w.-]{0,39}", name):
            message = "a variant's name has up to 40 letters, digits and hyphens"
            raise RgpError(message, place_of(name, source))
        if name not in file.algorithms:
            raise RgpError(f"`{name}` is not listed in `algorithms`", place_of(name, source))
    for key, values in [
        ("worlds", file.worlds),
        ("algorithms", file.algorithms),
        *file.vary.items(),
    ]:
        if len(set(map(repr, values))) < len(values):
            raise RgpError(f"`{key}` lists something twice", place_of(key, source))


def _own_cases(file: StudyFile, source: Source, overrides: Overrides) -> list[Case]:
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
        matters = {*LIFETIME_NAMES, "changes"} & set(map(plain_name, file.vary))
        for name, point in itertools.product(baselines, group if matters else group[:1]):
            job = _job(file, source, world, [point, overrides.settings])
            label = " ".join([name, *_spelt(point if matters and len(group) > 1 else {})])
            arms.append(Arm(label, new_baseline(job, name, baselines[name]).to_table()))
        marks = [Path(world).name] * (len(file.worlds) > 1) + _spelt(group[0]) * (len(groups) > 1)
        name = file_name([Path(source.name).stem, *marks])
        champions = file.search != PAPER.name if file.champions is None else file.champions
        cases.append(Case(name, file.about, runs, champions, tuple(arms)))
    every_arm = [arm for case in cases for arm in case.arms]
    for key in [*file.settings, *file.vary]:
        with _at(key, source):
            _check_heeded([key], every_arm)
    for name, settings in file.variants.items():
        with _at(name, source):
            _check_heeded(settings, [arm for arm in every_arm if arm.label.split()[0] == name])
    return cases


def _check_heeded(settings: Iterable[str], arms: Sequence[Arm]) -> None:
    """Arms that share a setting may have different searches. It must bear on one of them."""
    names = [arm.job["search"] for arm in arms if not arm.job.get("baseline")]
    check_settings(settings, [SEARCHES[name] for name in names])


@contextmanager
def _at(key: str, source: Source) -> Iterator[None]:
    """Give the place of this key to an error that has none."""
    try:
        yield
    except RgpError as error:
        error.span = error.span or place_of(key, source)
        raise


def _baselines(file: StudyFile, source: Source) -> dict[str, Program]:
    """By label. A path is relative to the study's file."""
    programs: dict[str, Program] = {}
    for name in file.baselines:
        path, label = Path(source.name).parent / name, file_name([Path(name).stem])
        with _at("baselines", source):
            if label in (*programs, *file.algorithms):
                raise RgpError(f"this study has two rivals called `{label}`; rename {name}")
            programs[label] = load_program(path if path.exists() or Path(name).suffix else name)
    return programs


def _check_clashes(file: StudyFile, source: Source, overrides: Overrides) -> None:
    """Refuse what would leave an arm with a label that is not true of it."""
    labelled = {"algorithm", *map(plain_name, file.vary)}
    for key in [*file.settings, *file.vary, *overrides.settings]:
        if plain_name(key) == "algorithm":
            place = None if key in overrides.settings else place_of(key, source)
            raise RgpError("a study names its algorithms in the list `algorithms`", place)
    for key in overrides.settings:
        if plain_name(key) in labelled:
            raise RgpError(f"--set cannot fix `{key}`, which is varied", place_of(key, source))


def _variant(file: StudyFile, name: str) -> dict[str, Any]:
    return {**({"algorithm": name} if name in ALGORITHMS else {}), **file.variants.get(name, {})}


def _job(file: StudyFile, source: Source, world: str, layers: Sequence[Mapping[str, Any]]) -> Job:
    """The last layer is the command line's, and the rest are written in the file."""
    folder = Path(source.name).parent
    changes: dict[str, Any] = {}
    places: dict[str, Span] = {}
    for layer in [file.settings, *layers[:-1]]:
        changes |= {plain_name(key): value for key, value in layer.items()}
        places |= {plain_name(key): place_of(key, source) for key in layer}
    changes = anchored(msgspec.to_builtins(changes), folder)
    for key, value in layers[-1].items():
        changes[plain_name(key)] = value
        places.pop(plain_name(key), None)
    span = place_of("worlds", source)
    search = changes.pop("search", file.search)
    opened = open_world(world, changes, folder=folder, places=places, span=span)
    with _at("worlds" if search is None else "search", source):
        return new_job(opened, 0, search)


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
