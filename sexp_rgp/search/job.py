"""Everything that decides a search's result."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn

import msgspec
from msgspec import Meta

from sexp_rgp.agent.binding import check_names
from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.search.primitive_set import MAX_ARGUMENTS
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
    paper: bool
    starters: tuple[Program, ...] = ()  # programs to put in the first generation
    vocabulary: Program | None = None  # functions for the search to use

    @property
    def world(self) -> World:
        """The first world. Its settings govern the search."""
        return self.stages[0][1]

    @property
    def chosen_generations(self) -> int | None:
        """The count that the user asked for. Without one, a default search stops by itself."""
        return self.world.settings.generations if "generations" in self.world.chosen else None

    def world_at(self, generation: int) -> World:
        """The world of this generation. The first generation is 1."""
        return next(world for start, world in reversed(self.stages) if start <= max(generation, 1))


def new_job(
    world: World,
    seed: int,
    paper: bool,
    starters: tuple[Program, ...] = (),
    vocabulary: Program | None = None,
) -> Job:
    if vocabulary is not None and is_generational(world, paper):
        message = "a vocabulary is for the default search; the paper's has its own fixed set"
        raise RgpError(f"{message}, so leave out --paper, `changes` and `functions`")
    if world.controls and world.settings.algorithm != "gp" and "algorithm" in world.chosen:
        message = f"{world.settings.algorithm} chooses among discrete actions"
        raise RgpError(f"{message}, and {world.name} has continuous ones; use gp")
    check_names(world)
    if len(world.controls) > MAX_ARGUMENTS:
        message = f"{world.name} has {len(world.controls):,} continuous controls"
        raise RgpError(f"{message}, over the limit for a search of {MAX_ARGUMENTS}")
    world = _with_default_algorithm(world, paper)
    stages = [(1, world)]
    for change in sorted(world.settings.changes, key=lambda change: change.generation):
        stages.append((change.generation, _replacement(world, change.world)))
        _check_same_words(world, stages[-1][1])
    return _checked(Job(tuple(stages), seed, paper, starters, vocabulary))


def _check_same_words(first: World, later: World) -> None:
    """One tree has to mean the same in both. Bounds may differ, as between mazes of two sizes."""
    for (kind, old), new in zip(_words(first).items(), _words(later).values(), strict=True):
        if old != new:
            _refuse_swap(first, later, f"its {kind} are {_listed(new)}, and not {_listed(old)}")


def _words(world: World) -> dict[str, Sequence[str]]:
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
        if (steps := stage.settings.episodes * stage.settings.max_steps) > MAX_LIFETIME_STEPS:
            message = f"episodes times max_steps is {steps:,}, over the limit for a search"
            raise RgpError(f"{message} of {MAX_LIFETIME_STEPS:,}")
    return job


def is_generational(world: World, paper: bool) -> bool:
    """Whether to use the paper's search. The others know one world, and only their own words."""
    return paper or bool(world.settings.changes or world.settings.functions)


def _with_default_algorithm(world: World, paper: bool) -> World:
    """The paper's is `rgp`. Where nothing repeats, measurements favour others."""
    if "algorithm" in world.chosen or is_generational(world, paper) or world.repeats:
        return world
    is_discrete = bool(world.actions) and world.is_whole
    return with_settings(world, {"algorithm": "lamarck" if is_discrete else "gp"})


def _replacement(world: World, name: str) -> World:
    """A later world. It keeps the settings that suit its size, unless the user chose them."""
    own = {"max_steps", "min_loop"} - world.chosen | {"kwargs"}
    settings = {key: value for key, value in as_table(world.settings).items() if key not in own}
    return open_world(name, settings, trusted=world.trusted)


def job_to_table(job: Job) -> dict[str, Any]:
    """The job as plain JSON values that need no other file."""
    return {
        "seed": job.seed,
        "paper": job.paper,
        "worlds": [{"generation": start, **world_to_table(world)} for start, world in job.stages],
        "starters": [program.text() for program in job.starters],
        "vocabulary": job.vocabulary and job.vocabulary.text(),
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
    stages = tuple(
        (stage["generation"], world_from_table(stage, trusted=trusted, named=named))
        for stage in table["worlds"]
    )
    starters = tuple(parse_program(Source("<starter>", text)) for text in saved.starters)
    words = saved.vocabulary
    vocabulary = None if words is None else parse_program(Source("<vocabulary>", words))
    return _checked(Job(stages, saved.seed, saved.paper, starters, vocabulary))
