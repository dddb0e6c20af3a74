"""What every world offers: a description for people and tools, and a simulator that runs."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.ir.interface import Variable
from sexp_rgp.settings import Settings
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.worlds.grids import Grid

# One value for each observation, in order: ints where the observation is whole.
State: TypeAlias = tuple[float, ...]
# An index into `World.actions`, or one number for each of `World.controls`.
Action: TypeAlias = int | tuple[float, ...]

# The keys and indices that lead to one number within an environment's observation.
Subscripts: TypeAlias = tuple[int | str, ...]

# How a step leaves its episode.
RUNNING, TERMINATED, TRUNCATED = range(3)

HUGE = 1e100  # its square is still a number


def saturated(total: float) -> float:
    """A sum of rewards, or the largest float of its sign if it has overflowed."""
    return min(max(total, -sys.float_info.max), sys.float_info.max)


def sum_of(returns: Sequence[float]) -> float:
    total = 0.0
    for each in returns:  # `sum` rounds differently from the engine
        total += each
    return total


def fitness_of(simulator: "Simulator", returns: Sequence[float], steps: int) -> float:
    """The worth of a lifetime with these returns, even if their sum overflows."""
    total = sum_of(returns)
    return (
        simulator.fitness(total, steps, len(returns)) if math.isfinite(total) else mean_of(returns)
    )


def mean_of(returns: Sequence[float]) -> float:
    if math.isfinite(total := sum_of(returns)):
        return total / len(returns)
    return saturated(sum_of([each / len(returns) for each in returns]))


class Simulator(Protocol):
    """A world's moving parts.

    A compiled world's simulator is a named tuple of arrays and numbers. Python calls its
    methods as they stand, and the engine compiles the very same methods.
    """

    def reset(self, seed: int, episode: int) -> None:
        """Begin an episode. Its luck depends on the two arguments alone."""

    def observe(self, observation: NDArray[np.float64]) -> None:
        """Write the current state into `observation`."""

    def step(self, action: Any) -> tuple[float, int]:
        """Act. Gives the reward, and RUNNING, TERMINATED or TRUNCATED."""

    def state_index(self) -> int:
        """The current state's number, below `World.state_count`; -1 if there is no such count."""

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        """The worth of a lifetime with these totals."""


class World(ABC):
    """An environment with its settings. Never changed once made, so it can be shared.

    Other code asks what a world declares here, and never what its class or its name is.
    """

    # The class of its simulator, if the engine can compile that. Otherwise Python steps it.
    engine_simulator: type | None = None
    model: Any = None  # for a world written in Lisp, what the engine makes its tapes from
    is_external = False  # whether it is other people's code, behind Gymnasium's interface
    is_finite = False  # whether its states can be listed
    fitness_is_return = True  # whether a lifetime's fitness is its mean return
    has_expected_cost = False  # whether it gives `expected_cost`
    cycle_recipe = ""  # its settings in Burton's cycle, by name; without one the cycle refuses it
    drawing = ""  # "maze", "track" or the name of a sketch; without one only its signals show
    grid: Grid | None = None  # its map, whose cell the first two observations then give

    # The settings that this kind of world prefers to Table 1's.
    defaults: Mapping[str, Any] = {}
    default_places: Mapping[str, Span] = {}  # of those that its file spells out
    # One-way choices with names of their own, such as `mvn`, and the action of each.
    monitored: ClassVar[Mapping[str, int]] = {}
    # Where every reward is minus a cost, the decimal places that a cost has.
    cost_digits: ClassVar[int | None] = None

    observations: tuple[Variable, ...]
    actions: tuple[str, ...] = ()
    controls: tuple[Variable, ...] = ()
    state_count = 0
    states_are_cells = False  # whether they are the cells of `grid`, numbered row by row

    # An outside environment's own conventions.
    stated_bounds: tuple[tuple[float, float], ...] = ()  # of each observation; often overstepped
    unravel: tuple[int, ...] = ()  # if the observations are the digits of one number, their bases
    first_state = 0  # what that number counts from
    first_action = 0
    action_shape: tuple[int, ...] = ()
    action_dtype = "int64"
    control_paths: Sequence[Subscripts] = ()  # where each control is found in an action
    action_layout: Any = None  # how its controls make an action; see `gym/actions.py`

    # Filled in by `catalog.open_world`.
    name: str  # what the user called it
    base: str  # the file or bundled world beneath any .toml files
    map: Source | None = None  # the text of that file
    settings: Settings
    chosen: frozenset[str] = frozenset()  # the settings that the user gave
    folder = Path()  # where the file that named `base` lies
    trusted = False  # whether the user named it, so that it may import a module

    @abstractmethod
    def simulator(self) -> Simulator:
        """A new simulator, which shares no state with any other."""

    def close(self, simulator: Simulator) -> None:  # noqa: B027  (most hold nothing)
        """Release whatever one of this world's simulators holds. Doing so twice is harmless."""

    @contextmanager
    def opened(self) -> Iterator[Simulator]:
        """A new simulator, which is closed afterwards."""
        simulator = self.simulator()
        try:
            yield simulator
        finally:
            self.close(simulator)

    def reset_seed(self, seed: int, episode: int) -> int | None:
        """What an outside environment's `reset` is given for this episode of this lifetime."""
        return None

    def constant(self, name: str) -> float:
        """The value of one of a Lisp world's globals."""
        raise NotImplementedError

    @property
    def is_compiled(self) -> bool:
        """Whether the engine steps it with no call to Python."""
        return bool(self.engine_simulator or self.model)

    @property
    def period(self) -> int:
        """The n for which the same actions make episode i repeat episode i modulo n; else 0."""
        return 0

    @property
    def repeats(self) -> bool:
        """Whether the same actions always make the same episode."""
        return self.period == 1

    @property
    def is_whole(self) -> bool:
        """Whether every observation is a whole number."""
        return all(variable.integer for variable in self.observations)

    def rounded(self, total: float) -> float:
        """A sum of rewards, without the rounding errors of summing where those can be known."""
        return total if self.cost_digits is None else round(total, self.cost_digits)

    @property
    def paths(self) -> tuple[Subscripts, ...]:
        """Where each observation is found in what Gymnasium gives."""
        return tuple((index,) for index in range(len(self.observations)))

    def unravelled(self, state: int) -> list[int]:
        """The observations in the state of this index, as `np.unravel_index` gives them."""
        digits = []
        for size in reversed(self.unravel):
            state, digit = divmod(state, size)
            digits.append(digit)
        return digits[::-1]

    @property
    def gives_masks(self) -> bool:
        """Whether some actions are forbidden at times, so that an export must be told which."""
        return False

    def legal_action(self, action: Any, mask: Any) -> Any:
        """The action itself or, if an environment's mask forbids it, one that it allows."""
        return action

    def action_sent(self, simulator: Any, action: Any) -> Any:
        """What this simulator's next step will make of an action."""
        return action

    def raw_action(self, action: Any) -> Any:
        """An `Action`, or the engine's array of controls, as Gymnasium's `step` takes it."""
        if not self.controls:
            return self.first_action + action
        numbers = np.rint(action) if self.controls[0].integer else action
        return np.array(numbers, self.action_dtype).reshape(self.action_shape)

    def state_of(self, observation: NDArray[np.float64]) -> State:
        pairs = zip(self.observations, observation.tolist(), strict=True)
        return tuple(int(value) if variable.integer else value for variable, value in pairs)

    def describe(self, state: State) -> str:
        pairs = zip(self.observations, state, strict=True)
        return ", ".join(f"{variable.name} = {value:g}" for variable, value in pairs)

    def bumped(self, state: State, reward: float, next_state: State) -> bool:
        """Whether a step ran into something."""
        return state == next_state

    def hidden_state(self, simulator: Any) -> dict[str, Any]:
        """By name, the variables in one of this world's simulators that are not observations."""
        return {}

    def moving_parts(self, simulator: Any) -> Sequence[object]:
        """The arrays and dicts that hold all that changes in a simulator, unless `is_external`."""
        return ()

    def full_state(self, simulator: Any) -> dict[str, Any]:
        """By name, the variables that `set_state` can change."""
        return {}

    def set_state(self, simulator: Any, values: Mapping[str, Any]) -> None:
        """Give some of the variables of `full_state` these values."""
        raise NotImplementedError

    def shut_doors(self, simulator: Any) -> list[tuple[int, int]]:
        """The cells of `grid` that are shut for now in one of this world's simulators."""
        return []

    def expected_cost(self, actions: Mapping[State, int]) -> float:
        """An episode's exact mean cost, given the action in each state that can then be reached."""
        raise NotImplementedError

    # A world that `is_finite` gives these three. They are for tools that explain, not for searches.

    def states(self) -> list[State]:
        """Every state in which a controller may have to act."""
        raise NotImplementedError

    def starts(self) -> list[State]:
        """Every state in which an episode can begin."""
        raise NotImplementedError

    def successors(self, state: State, action: int) -> set[State]:
        """The states that can follow, leaving out those that end the episode."""
        raise NotImplementedError
