"""A lifetime lived in order to be shown: its last episode, and what it had learned by then."""

import io
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from sexp_rgp.agent.lifetime import Episode, Lifetime
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.wording import counted
from sexp_rgp.worlds.world import Action, Simulator, State, World


class Rollout(NamedTuple):
    lifetime: Lifetime
    states: list[State]  # one more than the actions
    actions: list[Action]

    @property
    def world(self) -> World:
        return self.lifetime.world

    @property
    def episode(self) -> Episode:
        return self.lifetime.episodes[-1]

    def caption(self) -> str:
        count, episode = len(self.lifetime.episodes), self.episode
        ending = "terminates" if episode.terminated else "times out"
        steps = counted(episode.steps, "step")
        outcome = f"{ending} after {steps}, with a return of {episode.total:.6g}"
        cost = "" if self.lifetime.cost is None else f" The total cost is {self.lifetime.cost}."
        return f"Episode {count} of {count} {outcome} (seed {self.lifetime.seed}).{cost}"


class _Silence(io.StringIO):
    """A controller that prints would do so at every point where its policy is probed."""

    def write(self, text: str) -> int:
        return len(text)


def watch(program: Program, world: World, seed: int) -> Rollout:
    rollout = Rollout(Lifetime(program, world, seed, output=_Silence()), [], [])
    for move in rollout.lifetime.moves():
        if move.step == 1:
            rollout.states[:], rollout.actions[:] = [move.state], []
        rollout.states.append(move.next_state)
        rollout.actions.append(move.action)
    return rollout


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
