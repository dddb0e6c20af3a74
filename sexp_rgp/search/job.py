"""Everything that decides a search's result."""

import pkgutil
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn

import msgspec
from msgspec import Meta

from sexp_rgp import operators as op
from sexp_rgp.agent.binding import check_names
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.translation import seed_tree
from sexp_rgp.ir.tree import Node
from sexp_rgp.search.catalog import (
    LINEAGES,
    PAPER,
    SEARCHES,
    check_settings,
    choose_search,
    search_name,
)
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.performance import Lesson
from sexp_rgp.search.primitive_set import MAX_ARGUMENTS
from sexp_rgp.search.protocol import Search
from sexp_rgp.settings import MAX_SEED, as_table
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world, with_settings, world_from_table, world_to_table
from sexp_rgp.worlds.world import World

# Compiled code cannot be interrupted, so one lifetime has to stay short.
MAX_LIFETIME_STEPS = 10**7


@dataclass(frozen=True)
class Job:
    stages: tuple[tuple[int, World], ...]  # each world, after the generation that it begins at
    seed: int
    search: str  # its name in `SEARCHES`
    seed_programs: tuple[Program, ...] = ()  # the user's, to put in the first generation
    vocabulary: Program | None = None  # functions for the search to use
    lesson: Lesson | None = None  # whose students join the seed programs

    @property
    def world(self) -> World:
        """The first world. Its settings govern the search."""
        return self.stages[0][1]

    @property
    def settings(self) -> dict[str, Any]:
        """Those that its search heeds, with that search's defaults."""
        return SEARCHES[self.search].settings_in(self.world)

    def seed_trees(self, max_nodes: int) -> list[Node]:
        trees = []
        texts = self.lesson.students if self.lesson else ()
        students = [parse_program(Source("<student>", text)) for text in texts]
        for program in (*self.seed_programs, *students):
            Phenotype(program.unshared(), self.world)  # for its errors, which are the clearest
            trees.append(seed_tree(program, self.world))
            bound = [part for part in trees[-1].parts() if part.code == op.LET]
            if self.search != LINEAGES.name and (bound or trees[-1].effects.remembers):
                what = "has memory" if trees[-1].effects.remembers else "names a choice in a `let`"
                message = f"this controller {what}, which the search `{self.search}` cannot vary"
                raise RgpError(f"{message}; use `--search lineages`", program.span)
            if (nodes := trees[-1].count_nodes()) > max_nodes:
                message = f"this controller has {nodes:,} nodes; `max_nodes` is {max_nodes:,}"
                raise RgpError(message, program.span)
            if fault := constraints_of(self.world).fault_in(trees[-1], self.world):
                raise RgpError(f"this controller {fault}", program.span)
        return trees

    def world_at(self, generation: int) -> World:
        """The world of this generation. The first generation is 1."""
        return next(world for start, world in reversed(self.stages) if start <= max(generation, 1))


def new_job(
    world: World,
    seed: int,
    search: str | None = None,
    seed_programs: tuple[Program, ...] = (),
    vocabulary: Program | None = None,
    given: Iterable[str] = (),
) -> Job:
    """The settings `given` for this very search must bear on it. A world's file may hold others."""
    spec = choose_search(world, search_name(search), vocabulary is not None)
    check_settings(given, [spec])
    if world.controls and world.settings.algorithm == "gp-random":
        message = "gp-random draws among discrete actions"
        raise RgpError(f"{message}, and {world.name} has continuous ones; use gp, rgp or lamarck")
    check_names(world)
    constraints_of(world)  # for its errors
    if len(world.controls) > MAX_ARGUMENTS:
        message = f"{world.name} has {len(world.controls):,} continuous controls"
        raise RgpError(f"{message}, over the limit for a search of {MAX_ARGUMENTS}")
    algorithm = spec.settings_in(world).get("algorithm", world.settings.algorithm)
    if algorithm != world.settings.algorithm:
        world = with_settings(world, {"algorithm": algorithm})
    stages = [(1, world)]
    for change in sorted(world.settings.changes, key=lambda change: change.generation):
        stages.append((change.generation, _replacement(world, change.world)))
        _check_same_names(world, stages[-1][1])
    return _checked(Job(tuple(stages), seed, spec.name, seed_programs, vocabulary))


def open_search(
    job: Job, executor: Executor, on_compile: Callable[[], None] = lambda: None
) -> Search:
    """A search at generation 0. `on_compile` is called first if the cache has no kernels."""
    from sexp_rgp.engine.compiler import announcing

    search_class = pkgutil.resolve_name(SEARCHES[job.search].entry_point)
    with announcing(on_compile):
        search: Search = search_class(job, executor)
    return search


def _check_same_names(first: World, later: World) -> None:
    """One tree has to mean the same in both. Bounds may differ, as between mazes of two sizes."""
    for (kind, old), new in zip(_names(first).items(), _names(later).values(), strict=True):
        if old != new:
            _refuse_swap(first, later, f"its {kind} are {_listed(new)}, and not {_listed(old)}")


def _names(world: World) -> dict[str, Sequence[str]]:
    return {
        "observations": [variable.name for variable in world.observations],
        "actions": world.actions,
        "controls": [control.name for control in world.controls],
        "whole-number observations": [each.name for each in world.observations if each.integer],
    }


def _listed(names: Sequence[str]) -> str:
    return f"({textwrap.shorten(' '.join(names), 80)})" if names else "none"


def _refuse_swap(first: World, later: World, cause: str) -> NoReturn:
    raise RgpError(f"`changes` cannot swap {first.name} for {later.name}: {cause}")


def _checked(job: Job) -> Job:
    for _, stage in job.stages:
        # A stored job may have other names in a later world. It needs only that its trees can run.
        if (
            type(stage) is not type(job.world)
            or stage.actions != job.world.actions
            or len(stage.controls) != len(job.world.controls)
            or len(stage.observations) < len(job.world.observations)
        ):
            _refuse_swap(job.world, stage, "it is another kind of world")
        check_lifetime(stage)
    return job


def check_lifetime(world: World) -> None:
    if (steps := world.settings.episodes * world.settings.max_steps) > MAX_LIFETIME_STEPS:
        message = f"episodes times max_steps is {steps:,}, over the limit for a search"
        raise RgpError(f"{message} of {MAX_LIFETIME_STEPS:,}")


def _replacement(world: World, name: str) -> World:
    """A later world. It keeps the settings that suit its size, unless the user chose them."""
    own = {"max_steps", "min_loop"} - world.chosen | {"kwargs", "globals"}
    settings = {key: value for key, value in as_table(world.settings).items() if key not in own}
    return open_world(name, settings, trusted=world.trusted)


def job_to_table(job: Job) -> dict[str, Any]:
    """The job as plain JSON values that need no other file."""
    return {
        "seed": job.seed,
        "search": job.search,
        "paper": job.search == PAPER.name,
        "worlds": [{"generation": start, **world_to_table(world)} for start, world in job.stages],
        "starters": [program.text() for program in job.seed_programs],
        "vocabulary": job.vocabulary and job.vocabulary.text(),
        **({"lesson": msgspec.json.decode(msgspec.json.encode(job.lesson))} if job.lesson else {}),
    }


class SavedWorld(msgspec.Struct):
    """The shape of what `world_to_table` gives."""

    name: str
    base: str
    map: str | None
    settings: dict[str, Any]
    chosen: list[str]


class _SavedStage(SavedWorld):
    generation: Annotated[int, Meta(ge=1)]


class _SavedJob(msgspec.Struct):
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)]
    paper: bool
    worlds: Annotated[list[_SavedStage], Meta(min_length=1)]
    starters: list[str]
    vocabulary: str | None = None
    search: str | None = None  # a job that names none has the default for its world
    lesson: Lesson | None = None


def job_from_table(
    table: dict[str, Any], *, trusted: bool = False, named: Sequence[str] = ()
) -> Job:
    """A world that imports a module must be `trusted`, or among those that the user `named`."""
    try:
        saved = msgspec.convert(table, _SavedJob)
    except msgspec.ValidationError as error:
        raise RgpError(f"the saved job is damaged: {error}") from None
    if saved.worlds[0].generation != 1:
        raise RgpError("the saved job is damaged: it has no world for generation 1")
    for score in saved.lesson.scores if saved.lesson else ():
        if not 1 == len(score.mean_returns) == len(score.fitness) <= len(score.returns):
            raise RgpError("the saved job is damaged: its teacher's scores do not fit together")
    stages = tuple(
        (stage["generation"], world_from_table(stage, trusted=trusted, named=named))
        for stage in table["worlds"]
    )
    seed_programs = tuple(parse_program(Source("<seed program>", text)) for text in saved.starters)
    text = saved.vocabulary
    vocabulary = None if text is None else parse_program(Source("<vocabulary>", text))
    name = search_name(saved.search, saved.paper)
    spec = choose_search(stages[0][1], name, vocabulary is not None)
    return _checked(Job(stages, saved.seed, spec.name, seed_programs, vocabulary, saved.lesson))
