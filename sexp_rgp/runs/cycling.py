"""Burton's cycle as a run, on the same loop, folders and checkpoints as evolution."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from sexp_rgp.agent.lifetime import live
from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs.folders import Command, converted
from sexp_rgp.runs.plans import Run
from sexp_rgp.search.burton.environments import FRESH_EPISODES, fresh_seed
from sexp_rgp.search.burton.optimum import optimal_cost
from sexp_rgp.search.burton.recipes import (
    CycleRound,
    Method,
    check_world,
    method_named,
    with_recipe,
)
from sexp_rgp.search.catalog import CYCLE, check_settings
from sexp_rgp.search.job import SavedWorld
from sexp_rgp.search.protocol import Finalist, SearchOf, SearchResult
from sexp_rgp.settings import MAX_SEED
from sexp_rgp.worlds.catalog import world_from_table, world_to_table
from sexp_rgp.worlds.world import World


class Cycle:
    """A `Plan` for one of the three methods. The world holds all the settings."""

    command: Command = "cycle"
    columns: tuple[str, ...] = CycleRound._fields

    def __init__(self, world: World, method: Method, seed: int, paper: bool) -> None:
        check_world(world)
        self.world, self.method, self.seed, self.paper = world, method, seed, paper

    def with_seed(self, seed: int) -> "Cycle":
        return Cycle(self.world, self.method, seed, self.paper)

    def to_table(self) -> dict[str, Any]:
        world = world_to_table(self.world)
        return {"seed": self.seed, "method": self.method, "paper": self.paper, "world": world}

    def world_at(self, generation: int) -> World:
        return self.world

    def open(self, executor: Executor, on_compile: Callable[[], None]) -> SearchOf[CycleRound]:
        from sexp_rgp.engine.compiler import announcing
        from sexp_rgp.search.burton.search import CycleSearch

        with announcing(on_compile):
            return CycleSearch(self.world, self.method, self.seed, executor)

    def compared(self, search_result: SearchResult, executor: Executor) -> SearchResult:
        return search_result

    def tally(self, rows: Sequence[CycleRound]) -> dict[str, int]:
        return {"steps": sum(row.steps for row in rows)}

    def figures(self, run: Run) -> dict[str, Any]:
        sample = {"fresh_episodes": FRESH_EPISODES, "fresh_seed": fresh_seed(self.seed)}
        return {
            "best_cost": self.cost_of(run.search_result.champion),
            "optimal_cost": self.optimal_cost,
            **({} if self.world.period or self.world.has_expected_cost else sample),
            "method": self.method,
            "steps": run.totals["steps"],
        }

    @cached_property
    def optimal_cost(self) -> float | None:
        return optimal_cost(self.world)

    def cost_of(self, champion: Finalist) -> float:
        if not self.world.fitness_is_return:
            return 0.0 - live(champion.program, self.world, self.seed).mean_return
        return self.world.rounded(-champion.fitness * (self.world.period or 1))


def new_cycle(
    world: World, method: str, seed: int, paper: bool = False, given: Iterable[str] = ()
) -> Cycle:
    """A plan with our settings or Burton's, under those that the user chose for the world."""
    check_settings(given, [CYCLE])
    return Cycle(with_recipe(world, paper), method_named(method), seed, paper)


class _SavedCycle(msgspec.Struct, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)]
    method: Method
    paper: bool
    world: SavedWorld


def read_plan(table: dict[str, Any]) -> Cycle:
    """No world of the cycle's imports a module, so none is ever trusted to."""
    saved = converted(table, _SavedCycle)
    return Cycle(world_from_table(table["world"]), saved.method, saved.seed, saved.paper)
