"""A lifetime of closures: several episodes with one qtable, a move at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple, TextIO

import numpy as np

from sexp_rgp.agent.choices import Decision, Update
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.plain import obstacle
from sexp_rgp.agent.program import Program
from sexp_rgp.learning.q_lambda import begin_episode, lives_on, reinforce
from sexp_rgp.lisp.interpreter import Watcher
from sexp_rgp.syntax.forms import size
from sexp_rgp.worlds.world import (
    HUGE,
    RUNNING,
    TERMINATED,
    Action,
    Simulator,
    State,
    World,
    fitness_of,
    mean_of,
    saturated,
    sum_of,
)

LONG_EPISODE = 256  # steps, after which work that changes no result is left out


@dataclass
class Episode:
    steps: int = 0
    total: float = 0.0
    terminated: bool = False
    over: bool = False


class Move(NamedTuple):
    episode: int  # from 0
    step: int  # from 1
    state: State
    action: Action
    reward: float
    next_state: State
    events: tuple[Update | Decision, ...]  # in order; empty unless the lifetime explains itself


class Lifetime:
    """Between moves it is always ready for the next: a new episode begins as the last ends.

    While the learner has a script, the policy is fixed, and nothing is learned.
    """

    def __init__(
        self,
        program: Program,
        world: World,
        seed: int,
        *,
        watcher: Watcher | None = None,
        explain: bool = False,
        output: TextIO | None = None,
        simulator: Simulator | None = None,
    ) -> None:
        self.world, self.seed, self.explain = world, seed, explain
        self.phenotype = Phenotype(program, world, watcher, seed=seed, output=output)
        self.simulator = simulator or world.simulator()
        self.episodes: list[Episode] = []
        self.on_act: Callable[[], None] | None = None  # called just before the world moves
        self.on_end: Callable[[], None] | None = None  # and as an episode ends
        self._observation = np.zeros(len(world.observations))
        try:
            self.begin_episode()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Release the world's simulator. The results stay."""
        self.world.close(self.simulator)

    @property
    def over(self) -> bool:
        return self.episodes[-1].over

    @property
    def steps(self) -> int:
        return sum(episode.steps for episode in self.episodes)

    @property
    def returns(self) -> list[float]:
        return [episode.total for episode in self.episodes]

    @property
    def total(self) -> float:
        return sum_of(self.returns)

    @property
    def mean_return(self) -> float:
        if math.isinf(self.total):
            return mean_of(self.returns)
        return self.world.rounded(self.total) / len(self.episodes)

    @property
    def cost(self) -> float | None:
        """What all the episodes cost together, in a world that counts costs."""
        return None if self.world.cost_digits is None else -self.world.rounded(self.total)

    @property
    def expected_cost(self) -> float | None:
        """What an episode costs on average, where that can be worked out exactly."""
        if not self.world.has_expected_cost:
            return None
        from sexp_rgp.agent.plain import expected_cost

        return expected_cost(self.phenotype.program, self.world)

    @property
    def fitness(self) -> float:
        return fitness_of(self.simulator, self.returns, self.steps)

    def summary(self) -> dict[str, Any]:
        """The results as plain JSON values."""
        return {
            "fitness": self.fitness,
            "mean_return": self.mean_return,
            **({} if self.cost is None else {"cost": self.cost}),
            **({} if (expected := self.expected_cost) is None else {"expected_cost": expected}),
            "nodes": size(self.phenotype.program.controller),
            "world": self.world.name,
            "seed": self.seed,
            "episodes": [self._episode_summary(index) for index in range(len(self.episodes))],
        }

    def _episode_summary(self, index: int) -> dict[str, Any]:
        episode, seed = self.episodes[index], self.world.reset_seed(self.seed, index)
        return {
            "steps": episode.steps,
            "return": self.world.rounded(episode.total),
            "terminated": episode.terminated,
            **({} if seed is None else {"seed": seed}),
        }

    def live_again(self, seed: int) -> None:
        """Another whole lifetime for the same phenotype, with whatever its qtable now holds."""
        self.close()
        self.seed, self.episodes, self.simulator = seed, [], self.world.simulator()
        self.phenotype.learner.reseed(seed)
        self.phenotype.begin_lifetime()
        self.begin_episode()
        self.finish()

    def moves(self) -> Iterator[Move]:
        """Each move to the end of the lifetime, which then closes."""
        with closing(self):
            while not self.over:
                yield self.step()

    def finish(self) -> None:
        with closing(self):
            while not self.over:
                self.finish_episode()

    def finish_episode(self) -> None:
        episode, world = self.episodes[-1], self.world
        while not episode.over:
            self.step()
            if episode.steps == LONG_EPISODE and world.repeats and world.states_are_cells:
                self._skip_laps(episode)

    def _skip_laps(self, episode: Episode) -> None:
        """Go on until the agent loops. If it must go round for ever, count the laps unplayed.

        In a maze, each lap after the first earns the same.
        """
        phenotype, met = self.phenotype, set()
        while not episode.over and self.state not in met:
            met.add(self.state)
            self.step()
        first, steps, total = self.state, episode.steps, episode.total
        while not episode.over and self.step().next_state != first:
            pass
        is_fixed = phenotype.learner.is_idle and not phenotype.learner.table.status[0]["chanced"]
        if not episode.over and is_fixed and not obstacle(phenotype.program, self.world):
            laps = (self.world.settings.max_steps - 1 - episode.steps) // (episode.steps - steps)
            episode.total += laps * (episode.total - total)
            episode.steps += laps * (episode.steps - steps)

    def begin_episode(self) -> None:
        """Start afresh in the world, keeping what was learned."""
        self.simulator.reset(self.seed, len(self.episodes))
        begin_episode(self.phenotype.learner.table)
        self.phenotype.begin_episode()
        self.episodes.append(Episode())
        self.look_again()

    def look_again(self) -> None:
        """Take the state from the world, which has been moved by other means than a step."""
        self.state = self._observe()

    def step(self, action: Action | None = None) -> Move:
        """Make one move: the controller's, or else `action`, which no choice monitors."""
        learner, settings, episode = self.phenotype.learner, self.world.settings, self.episodes[-1]
        learner.events = [] if self.explain else None
        state = self.state
        if action is None:
            action = self.phenotype.act(state)
        if self.on_act:
            self.on_act()
        action = self.world.action_sent(self.simulator, action)
        reward, status = self.simulator.step(action)
        if learner.by_qstate and not (learner.script or learner.is_idle):
            reinforce(learner.table, min(max(reward, -HUGE), HUGE))
        episode.steps += 1
        if episode.steps == LONG_EPISODE and not (self.explain or learner.script):
            # An update costs the count of choices met, and only a debugger shows one-way values.
            learner.is_idle = not (self.phenotype.learns or self.phenotype.interpreter.watcher)
        self.phenotype.interpreter.memory.steps = episode.steps  # a move by hand counts too
        episode.total += float(reward)
        self.state = self._observe()
        if status != RUNNING or episode.steps >= settings.max_steps:
            episode.terminated, episode.over = status == TERMINATED, True
            episode.total = saturated(episode.total)
            if not learner.script:
                learner.end_episode(episode.terminated)
        number, events = len(self.episodes) - 1, tuple(learner.events or ())
        move = Move(number, episode.steps, state, action, float(reward), self.state, events)
        if episode.over and self.on_end:
            self.on_end()
        if episode.over and self._lives_on():
            self.begin_episode()
        return move

    def _lives_on(self) -> bool:
        learner, settings = self.phenotype.learner, self.world.settings
        if learner.script:
            repeats = self.world.repeats and not self.phenotype.interpreter.assigned
            return len(self.episodes) < settings.episodes and not repeats
        return lives_on(learner.table, settings.episodes, settings.multiple_episodes == "optional")

    def _observe(self) -> State:
        self.simulator.observe(self._observation)
        return self.world.state_of(self._observation)


def live(program: Program, world: World, seed: int, output: TextIO | None = None) -> Lifetime:
    """A whole lifetime."""
    lifetime = Lifetime(program, world, seed, output=output)
    lifetime.finish()
    return lifetime
