"""A lifetime lived in order to be shown: its last episode, and what it had learned by then."""

import io
from contextlib import closing
from typing import NamedTuple

from sexp_rgp.agent.lifetime import Episode, Lifetime
from sexp_rgp.agent.program import Program
from sexp_rgp.worlds.world import Action, State, World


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
        steps = f"{episode.steps:,} step{'s' * (episode.steps != 1)}"
        outcome = f"{ending} after {steps}, with a return of {episode.total:.6g}"
        cost = "" if self.lifetime.cost is None else f" The total cost is {self.lifetime.cost}."
        return f"Episode {count} of {count} {outcome} (seed {self.lifetime.seed}).{cost}"


class _Silence(io.StringIO):
    """A controller that prints would do so at every point where its policy is probed."""

    def write(self, text: str) -> int:
        return len(text)


def watch(program: Program, world: World, seed: int) -> Rollout:
    rollout = Rollout(Lifetime(program, world, seed, output=_Silence()), [], [])
    with closing(rollout.lifetime):
        while not rollout.lifetime.over:
            move = rollout.lifetime.step()
            if move.step == 1:
                rollout.states[:], rollout.actions[:] = [move.state], []
            rollout.states.append(move.next_state)
            rollout.actions.append(move.action)
    return rollout


def action_name(world: World, action: Action) -> str:
    if isinstance(action, tuple):
        return " ".join(["act", *(f"{number:.3g}" for number in action)])
    return world.actions[action]
