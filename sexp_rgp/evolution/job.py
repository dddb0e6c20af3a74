"""Everything that decides a search's result."""

from dataclasses import dataclass
from typing import Any

from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.settings import as_table
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world, world_from_table, world_to_table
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
    if vocabulary is not None and (paper or world.settings.changes or world.settings.functions):
        message = "a vocabulary is for the default search; the paper's has its own fixed set"
        raise RgpError(f"{message}, so leave out --paper, `changes` and `functions`")
    if world.controls and world.settings.algorithm != "gp" and "algorithm" in world.chosen:
        message = f"{world.settings.algorithm} chooses among discrete actions"
        raise RgpError(f"{message}, and {world.name} has continuous ones; use gp")
    stages = [(1, world)]
    for change in sorted(world.settings.changes, key=lambda change: change.generation):
        stages.append((change.generation, _replacement(world, change.world)))
    for _, stage in stages:
        if (steps := stage.settings.episodes * stage.settings.max_steps) > MAX_LIFETIME_STEPS:
            message = f"episodes times max_steps is {steps:,}, over the limit for a search"
            raise RgpError(f"{message} of {MAX_LIFETIME_STEPS:,}")
    return Job(tuple(stages), seed, paper, starters, vocabulary)


def _replacement(world: World, name: str) -> World:
    """A later world. It keeps the settings that suit its size, unless the user chose them."""
    own = {"max_steps", "min_loop"} - world.chosen | {"kwargs"}
    settings = {key: value for key, value in as_table(world.settings).items() if key not in own}
    replacement = open_world(name, settings, trusted=world.trusted)
    if type(replacement) is not type(world) or replacement.actions != world.actions:
        raise RgpError(f"`changes` cannot swap {world.name} for {name}, another kind of world")
    return replacement


def job_to_table(job: Job) -> dict[str, Any]:
    """The job as plain JSON values that need no other file."""
    return {
        "seed": job.seed,
        "paper": job.paper,
        "worlds": [{"generation": start, **world_to_table(world)} for start, world in job.stages],
        "starters": [program.text() for program in job.starters],
        "vocabulary": job.vocabulary and job.vocabulary.text(),
    }


def job_from_table(table: dict[str, Any]) -> Job:
    stages = tuple((stage["generation"], world_from_table(stage)) for stage in table["worlds"])
    starters = tuple(parse_program(Source("<starter>", text)) for text in table["starters"])
    words = table.get("vocabulary")
    vocabulary = None if words is None else parse_program(Source("<vocabulary>", words))
    return Job(stages, table["seed"], table["paper"], starters, vocabulary)
