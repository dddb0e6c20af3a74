"""Every search, declared once: its name, what it needs of a world, its settings and their defaults.

A new search is a module with a class that follows `protocol.Search`, and an entry in `SEARCHES`.
The class is given a job and an executor, and finds its settings in `job.settings`.
`rgp list` reads this, so it imports neither numpy nor numba.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sexp_rgp.search.burton import recipes
from sexp_rgp.settings import LIFETIME_NAMES, NAMES, as_table, plain_name
from sexp_rgp.syntax.errors import RgpError, did_you_mean

if TYPE_CHECKING:
    from sexp_rgp.worlds.world import World


@dataclass(frozen=True, kw_only=True)
class SearchSpec:
    name: str
    about: str
    entry_point: str  # "module:Class". It is imported late, since it brings in numba.
    settings: tuple[str, ...]  # those that it heeds, beside a lifetime's
    # Where its defaults differ from the world's. None stands for no limit.
    defaults: Callable[[World], Mapping[str, Any]] = lambda world: {}
    check_world: Callable[[World], None] = lambda world: None  # raises, with what it needs
    takes_vocabulary: bool = False

    def settings_in(self, world: World) -> dict[str, Any]:
        """Each setting that it heeds: as the user chose it, or else its default in this world."""
        values = as_table(world.settings)
        values |= {k: v for k, v in self.defaults(world).items() if k not in world.chosen}
        return {name: values[name] for name in NAMES if name in (*LIFETIME_NAMES, *self.settings)}

    def check(self, world: World, has_vocabulary: bool) -> None:
        """Refuse a problem that this search cannot take."""
        self.check_world(world)
        # These change the problem, so they are not passed over even in a world's file.
        binding = ("changes", "functions", *_CONSTRAINTS)
        check_settings([name for name in binding if getattr(world.settings, name)], [self])
        if has_vocabulary and not self.takes_vocabulary:
            takers = _either(spec for spec in SEARCHES.values() if spec.takes_vocabulary)
            message = f"the search `{self.name}` has its own fixed set of primitives"
            raise RgpError(f"{message}; a vocabulary is for {takers}")


def _check_static_maze(world: World) -> None:
    if not (world.repeats and world.monitored):
        needs = "the search `routes` needs a maze with one start and no changing doors"
        raise RgpError(f"{needs}, and {world.name} is not one")


# The operations that a search in a Lisp world may spend, and those that a tree adds to a step.
LANE_WORK, TREE_COST, MEMORY_COST = 125 * 10**9, 50, 60
NOISY_STRETCH = 2.5  # of the steps for many weights, if episodes prove noisy
TUNING_WORK = 3 * 10**10


def linear_weights(world: World) -> int:
    """Those of a policy that is linear in every observation."""
    return (len(world.observations) + 1) * (len(world.controls) or len(world.actions) - 1)


def episode_scale(world: World) -> float:
    """Tuning needs a count of episodes, so those of over 1,000 steps get up to twice the budget."""
    return min(max(world.settings.max_steps / 1000, 1.0), 2.0)


def has_many_weights(world: World) -> bool:
    """Whether one linear policy will take most of the steps that a search in Python can have."""
    return bool(world.controls) and not world.is_whole and linear_weights(world) >= 10


def _route_defaults(world: World) -> dict[str, Any]:
    from sexp_rgp.engine.genome import MAX_NODES

    return {"generations": None, "max_depth": None, "max_nodes": MAX_NODES}


def _lineage_defaults(world: World) -> dict[str, Any]:
    defaults: dict[str, Any] = {"generations": None, "max_tests": 24 if world.is_whole else 4}
    if not world.repeats:  # where measurements favour these over the paper's `rgp`
        defaults["algorithm"] = "lamarck" if world.actions and world.is_whole else "gp"
    if world.model and world.model.definition.lifetime:  # there is something to learn
        defaults["algorithm"] = "rgp"
    if world.model:  # about the same work in any such world
        tree_cost = TREE_COST + (MEMORY_COST if world.settings.memory else 0)
        steps = LANE_WORK // (world.model.cost + tree_cost)
        defaults["max_tests"] = max(defaults["max_tests"], 6)
        return defaults | {"population": 200, "max_total_steps": round(steps, -6) or steps}
    if world.is_compiled:
        return defaults | {"population": 200, "max_total_steps": 100_000_000}
    # A step in Python costs hundreds of compiled ones, and whole numbers leave few trees to try.
    steps = 2_500_000 if world.is_whole else 20_000_000
    if has_many_weights(world):
        usual = (1_000_000 + 80_000 * linear_weights(world)) * episode_scale(world)
        steps = round(NOISY_STRETCH * min(usual, 20_000_000))
    return defaults | {"population": 100, "max_total_steps": steps}


def _tuning_defaults(world: World) -> dict[str, Any]:
    steps = round(TUNING_WORK // (world.model.cost + TREE_COST), -6) if world.model else 30_000_000
    size = (32, max(steps, 10**6)) if world.is_compiled else (16, 2_000_000)
    return {"generations": None, "population": size[0], "max_total_steps": size[1]}


_OF_EVERY_GP = ("algorithm", "population", "generations", "p_lamarck")
_OF_THE_PAPER = ("p_cross", "p_mut", "functions", "internal_choices", "changes")
_OF_PRIMITIVES = ("allowed_observations", "operators")
_CONSTRAINTS = (*_OF_PRIMITIVES, "max_constants")

ROUTES = SearchSpec(
    name="routes",
    about="Grows routes outwards from the start of a static maze.",
    entry_point="sexp_rgp.search.routes.search:RouteSearch",
    settings=(*_OF_EVERY_GP, "max_depth", "max_nodes"),
    defaults=_route_defaults,
    check_world=_check_static_maze,
)
LINEAGES = SearchSpec(
    name="lineages",
    about="Mutates a few trees and tunes their constants, in any world.",
    entry_point="sexp_rgp.search.tabular.choosing:lineage_search",
    settings=(*_OF_EVERY_GP, "max_tests", "max_total_steps", "memory", *_CONSTRAINTS),
    defaults=_lineage_defaults,
    takes_vocabulary=True,
)
PAPER = SearchSpec(
    name="paper",
    about="Downing's generational GP, exactly, in any world.",
    entry_point="sexp_rgp.search.paper.search:PaperSearch",
    settings=(*_OF_EVERY_GP, "max_depth", "max_nodes", *_OF_THE_PAPER, *_OF_PRIMITIVES),
    defaults=lambda world: {"algorithm": "gp"} if world.controls else {},
)
# Unless one is named, a job gets the first of these that can take it.
SEARCHES = {spec.name: spec for spec in (ROUTES, LINEAGES, PAPER)}

# These two breed no trees, so each has a command of its own.
CYCLE = SearchSpec(
    name="cycle",
    about="Burton's genetic algorithm and TD control, in turn. Run it with `rgp cycle`.",
    entry_point="sexp_rgp.search.burton.search:CycleSearch",
    settings=recipes.SETTINGS,
    defaults=recipes.defaults,
    check_world=recipes.check_kind,
)
TUNE = SearchSpec(
    name="tune",
    about="Changes only the numbers in a program of yours. Run it with `rgp tune`.",
    entry_point="sexp_rgp.search.tuning.search:TuningSearch",
    settings=("population", "generations", "max_total_steps"),
    defaults=_tuning_defaults,
)
COMMANDS = {spec.name: spec for spec in (CYCLE, TUNE)}


def search_name(search: object, paper: bool = False) -> str | None:
    """The search that a user asked for, if any. `paper` is short for the one of that name."""
    if search is None:
        return PAPER.name if paper else None
    name = str(search).strip().lower()
    if name in COMMANDS:
        raise RgpError(f"the search `{name}` has a command of its own, `rgp {name}`")
    if name not in SEARCHES:
        advice = did_you_mean(name, SEARCHES) or f"; it is {_either(SEARCHES.values())}"
        raise RgpError(f"unknown search `{search}`{advice}")
    if paper and name != PAPER.name:
        raise RgpError(f"`paper` and the search `{name}` were both asked for; give one of them")
    return name


def choose_search(world: World, name: str | None, has_vocabulary: bool = False) -> SearchSpec:
    """The search of this name, or else the first that can take the problem."""
    reasons = []
    for spec in SEARCHES.values() if name is None else [SEARCHES[name]]:
        try:
            spec.check(world, has_vocabulary)
        except RgpError as error:
            if name is not None:
                raise
            reasons.append(error.message)
        else:
            return spec
    raise RgpError("\n  ".join(["no search can take this:", *reasons]))


def searches_taking(setting: str) -> list[SearchSpec]:
    return [spec for spec in (SEARCHES | COMMANDS).values() if setting in spec.settings]


def check_settings(given: Iterable[str], searches: Iterable[SearchSpec]) -> None:
    """Refuse a setting that all of these searches would ignore."""
    searches = list(dict.fromkeys(searches))
    for name in map(plain_name, given):
        takers = searches_taking(name)
        if takers and not any(spec in takers for spec in searches):
            message = f"`{name}` has no effect on the search {_either(searches)}"
            ways = [f"`{'rgp' if s.name in COMMANDS else '--search'} {s.name}`" for s in takers]
            raise RgpError(f"{message}; it is for {' or '.join(ways)}")


def _either(searches: Iterable[SearchSpec]) -> str:
    return " or ".join(f"`{spec.name}`" for spec in searches)
