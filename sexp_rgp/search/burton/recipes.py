"""Which worlds the cycle takes, and its settings for each: Burton's, or our own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from sexp_rgp.syntax.errors import RgpError, did_you_mean

if TYPE_CHECKING:
    from sexp_rgp.worlds.world import World

Method: TypeAlias = Literal["sga", "td", "hybrid"]
GA, TD = "ga", "td"  # the phases

MAX_STATES = 2_500_000  # the Q-table takes some 260 bytes for each
MAX_GENES = 500_000_000  # in a population, a byte each
MAX_ROUND_STEPS = 10**8  # compiled code cannot be interrupted
UNLIMITED = 10**8  # the most generations that a setting can hold
GRID_RUNS = 32  # the episodes on which a policy is scored, where chance has a part

SETTINGS = (
    *("population", "generations", "p_cross", "p_mut", "ga_generations", "td_episodes"),
    *("cycles", "patience", "head_start", "alpha_half_life", "grid"),
)
# One-step TD, with no exception.
FIXED = {"lambda": 0.0, "backup_every": 0}
COMMON = {**FIXED, "free_trials": 0, "p_cross": 1.0, "generations": None, "gamma": 1.0}
# His three rates, then plain choices for what he leaves open.
PAPER = {"p_mut": 0.01, "alpha": 0.01, "epsilon": 0.1} | {
    "population": 50,
    "ga_generations": 50,
    "td_episodes": 100_000,
    "head_start": 0.1,
    "alpha_half_life": 0,
}


class CycleRound(NamedTuple):
    """A row of the history: a generation of the GA, or a batch of TD's episodes."""

    round: int  # from 1, as is the cycle
    cycle: int
    phase: str
    cost: float  # of the population's best, or of TD's greedy policy
    best_cost: float  # so far
    steps: int  # in this round
    cpu_seconds: float  # so far: the one column that a seed does not fix


def method_named(name: str) -> Method:
    methods: tuple[Method, ...] = get_args(Method)
    for method in methods:
        if method == name.lower():
            return method
    advice = did_you_mean(name, methods) or f"; it is one of {', '.join(methods)}"
    raise RgpError(f"unknown method `{name}`{advice}")


def with_recipe(world: World, paper: bool) -> World:
    """The world with the cycle's settings, under those that the user chose."""
    from sexp_rgp.worlds.catalog import with_settings  # brings in numpy

    check_kind(world)
    recipe = {**defaults(world), "generations": UNLIMITED, **(PAPER if paper else {})}
    tuned = with_settings(world, {key: recipe[key] for key in recipe.keys() - world.chosen})
    tuned.chosen = world.chosen
    return tuned


def defaults(world: World) -> dict[str, Any]:
    if world.cycle_recipe == "track":
        # With no noise, one visit teaches all there is. Values of 0 promise more than any run
        # can give, so greed alone tries whatever might be better.
        learning = {"alpha": 1.0, "epsilon": 0.0, "td_episodes": 16 * world.state_count}
        breeding = {"population": 10, "p_mut": 0.003, "ga_generations": 50}
        return {**COMMON, **learning, **breeding, "patience": 2000}
    if world.cycle_recipe == "benchmark track":
        # A value must first travel far from 0, and then settle on the mean of noisy targets.
        # Unlucky first tries can hide a good action, so alpha begins below 1 and TD explores.
        learning = {"alpha": 0.5, "alpha_half_life": 96, "epsilon": 0.15}
        breeding = {"population": 10, "p_mut": 0.003, "ga_generations": 5}
        phases = {"td_episodes": max(16 * world.state_count, 200_000), "patience": 25}
        return {**COMMON, **learning, **breeding, **phases}
    if world.cycle_recipe == "maze":
        # Most moves are free, so only a discount makes the short way look better.
        learning = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99, "td_episodes": 200}
        breeding = {"population": 50, "p_mut": 0.05, "ga_generations": 15}
        return {**COMMON, **learning, **breeding, "patience": 10_000}
    learning = {"alpha": 0.1, "epsilon": 0.0, "td_episodes": 2000}
    return {**COMMON, **learning, "population": 20, "p_mut": 0.02, "patience": 600}


def state_count(world: World) -> int:
    """How many genes a policy has."""
    count: int = world.state_count or world.settings.grid ** len(world.observations)
    return count


def run_count(world: World) -> int:
    """How many episodes a policy is scored on."""
    return world.period or GRID_RUNS


def check_world(world: World) -> None:
    """Refuse a world, or settings, that the cycle would get wrong or could not hold."""
    check_kind(world)
    settings, states = world.settings, state_count(world)
    if settings.lambda_ or settings.backup_every:
        raise RgpError("the cycle's TD is one-step, so `lambda` and `backup_every` must be 0")
    if settings.changes:
        raise RgpError("the cycle stays in one world, so it takes no `changes`")
    if world.cycle_recipe == "track":
        _check_whole_runs(world)
    if states > MAX_STATES:
        raise RgpError(f"{world.name} has {states:,} states; the cycle's limit is {MAX_STATES:,}")
    loads = {
        "genes": (states, MAX_GENES),
        "steps a generation": (run_count(world) * settings.max_steps, MAX_ROUND_STEPS),
    }
    for unit, (each, limit) in loads.items():
        if (load := each * settings.population) > limit:
            message = f"a population of {settings.population:,} means {load:,} {unit} here"
            raise RgpError(f"{message}; the limit is {limit:,}")


def check_kind(world: World) -> None:
    if not world.cycle_recipe:
        kinds = "tracks, mazes without doors, and mountain-car"
        raise RgpError(f"the cycle runs on {kinds}; for {world.name}, use `rgp evolve`")
    if world.grid and (doors := world.grid.find("D")):
        message = "the cycle needs a static maze, and this is a door; `rgp evolve` takes doors"
        raise world.grid.error(message, doors[0])
    if world.cycle_recipe == "maze" and world.settings.random_start:
        raise RgpError("the cycle needs a static maze with one start, not `random_start`")


def _check_whole_runs(track: World) -> None:
    cost = "a policy's cost on a track is one whole run from each start"
    if track.settings.episodes != track.period:
        advice = "for the length of a TD phase, set `td_episodes`"
        raise RgpError(f"{cost}, so `episodes` must stay {track.period}; {advice}")
    if track.settings.max_steps < (needed := track.defaults["max_steps"]):
        raise RgpError(f"{cost}, so `max_steps` must be at least {needed}")
