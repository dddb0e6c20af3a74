"""A lifetime lived in order to be shown: its last episode, and what it learned on the way."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.choices import Choice
from sexp_rgp.agent.lifetime import Episode, Lifetime
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.wording import counted
from sexp_rgp.views.signals import Channel, SignalReader
from sexp_rgp.worlds.catalog import with_settings
from sexp_rgp.worlds.world import Action, Simulator, State, World

MOST_SAMPLES, MOST_Q_VALUES = 2000, 4_000_000  # in a log of Q-values


class QValueLog:
    """The values of each multi-way choice at evenly spaced steps, however long the lifetime."""

    def __init__(self, phenotype: Phenotype) -> None:
        self._learner = phenotype.learner
        self.choices = [choice for choice in phenotype.choices if len(choice.options) > 1]
        firsts = self._learner.table.qstates["first_sap"]
        saps = [firsts[c.qstate] + option for c in self.choices for option in range(len(c.options))]
        self._saps = np.array(saps, int)
        starts = accumulate((len(choice.options) for choice in self.choices), initial=0)
        self._starts = dict(zip(self.choices, starts, strict=False))
        self._most = min(MOST_SAMPLES, 2 + MOST_Q_VALUES // (len(saps) + 1))
        self._stride = 1
        self._samples: list[NDArray[np.float64]] = []
        self.steps: list[int] = []

    def note(self, step: int, is_last: bool = False) -> None:
        if self.choices and (is_last or step % self._stride == 0):
            if len(self.steps) > self._most:
                self.steps, self._samples = self.steps[::2], self._samples[::2]
                self._stride *= 2
            self.steps.append(step)
            self._samples.append(self._learner.table.saps["value"][self._saps])

    def values_of(self, choice: Choice) -> NDArray[np.float64]:
        """By step and option."""
        start = self._starts[choice]
        return np.array([each[start : start + len(choice.options)] for each in self._samples])


class Rollout(NamedTuple):
    lifetime: Lifetime
    states: list[State]  # one more than the actions
    actions: list[Action]
    signals: dict[Channel, list[float | str]]  # at each step; NaN where there was no value
    q_values: QValueLog

    @property
    def world(self) -> World:
        return self.lifetime.world

    @property
    def episode(self) -> Episode:
        return self.lifetime.episodes[-1]

    def caption(self) -> str:
        count, episode = len(self.lifetime.episodes), self.episode
        ending = "terminates after" if episode.terminated else "lasts"
        outcome = f"{ending} {counted(episode.steps, 'step')}, with a return of {episode.total:.6g}"
        cost = "" if self.lifetime.cost is None else f" The total cost is {self.lifetime.cost}."
        return f"Episode {count} of {count} {outcome} (seed {self.lifetime.seed}).{cost}"

    def policy_caption(self) -> str:
        if not self.lifetime.phenotype.interpreter.remembers:
            return self.caption()
        when = (
            "on its last visit there, or else at the end" if self.world.is_finite else "at the end"
        )
        return f"{self.caption()}\nIt has memory: each action is for what it remembered {when}."


class _Silence(io.StringIO):
    """A controller that prints would do so at every point where its policy is probed."""

    def write(self, text: str) -> int:
        return len(text)


def watch(program: Program, world: World, seed: int) -> Rollout:
    lifetime = Lifetime(program, world, seed, output=_Silence())
    rollout = Rollout(lifetime, [], [], {}, QValueLog(lifetime.phenotype))
    if world.is_finite and lifetime.phenotype.interpreter.remembers:
        lifetime.phenotype.memory_at = {}
    is_known = world.repeats and world.settings.multiple_episodes == "mandatory"
    for _ in range(world.settings.episodes - 1 if is_known and not rollout.q_values.choices else 0):
        lifetime.finish_episode()  # of which nothing is shown
    reader = SignalReader(lifetime)
    rollout.q_values.note(0)
    for step, move in enumerate(lifetime.moves(), 1):
        if move.step == 1:
            rollout.states[:], rollout.actions[:] = [move.state], []
            rollout.signals.clear()
        rollout.states.append(move.next_state)
        rollout.actions.append(move.action)
        for channel, value in reader.read(move).items():
            values = rollout.signals.setdefault(channel, [])
            values += [math.nan] * (move.step - 1 - len(values))
            values.append(value)
        rollout.q_values.note(step, lifetime.over)
    return rollout


def watch_together(programs: Sequence[tuple[Program, World]], seed: int) -> list[Rollout]:
    """Lifetimes that all end with the same episode, though one may have no need of so many."""
    rollouts = [watch(program, world, seed) for program, world in programs]
    count = min(len(rollout.lifetime.episodes) for rollout in rollouts)
    for index, (program, world) in enumerate(programs):
        if len(rollouts[index].lifetime.episodes) > count:
            rollouts[index] = watch(program, with_settings(world, {"episodes": count}), seed)
    return rollouts


def ending_of(episode: Episode, world: World) -> str:
    """How an episode that is over came to its end."""
    if episode.terminated:
        return "terminated"
    return "full length" if episode.steps >= world.settings.max_steps else "truncated"


def replay(rollout: Rollout, simulator: Simulator) -> Iterator[int]:
    """Live it all again, and yield while the simulator is at each step of the last episode.

    The earlier episodes count too, since an environment may carry state from one to the next.
    """
    first, world = rollout.lifetime, rollout.world
    again = Lifetime(
        first.phenotype.program, world, first.seed, output=_Silence(), simulator=simulator
    )
    states = chain([again.state], (again.state for _ in again.moves()))
    last_episode = islice(states, first.steps - len(rollout.actions), None)
    for step, (expected, state) in enumerate(zip_longest(rollout.states, last_episode)):
        if state != expected:
            cause = f"{world.base} went differently at step {step} when played again from its seed"
            raise RgpError(f"{cause}; to be filmed, it must draw its luck from `self.np_random`")
        yield step


def probe(options_at: Callable[[State], frozenset[Action]], state: State) -> frozenset[Action]:
    """The actions that a controller may take in the state; none where it fails."""
    try:
        return options_at(state)
    except LimitError:
        raise  # it would take seconds at each of thousands of cells
    except RgpError:
        return frozenset()


def action_name(world: World, action: Action) -> str:
    if isinstance(action, tuple):
        return " ".join(["act", *(f"{number:.3g}" for number in action)])
    return world.actions[action]
