"""What the episodes so far have shown: each transition, with its count and its rewards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.search.protocol import Snapshot
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.snapshots import array_in, checking, value_in, value_out
from sexp_rgp.search.tabular.exploring import Steps
from sexp_rgp.worlds.world import RUNNING, TRUNCATED, World

Ints = NDArray[np.int64]

END = -1  # the state that follows an episode's last step
TRANSITION = np.dtype(
    [
        ("state", np.int64),
        ("action", np.int64),
        ("next", np.int64),
        ("count", np.float64),
        ("rewards", np.float64),
        ("squares", np.float64),  # the sum of the rewards' squares
    ]
)
# Many environments keep a clock of their own, and report its end as a termination. The sign is
# that this part of the episodes are as long as the longest ever, which is at least so long.
CLOCKED_SHARE, LEAST_CLOCK = 0.1, 10


class Counts(NamedTuple):
    states: Floats  # a row of observations for each
    starts: Floats  # the episodes that began in each
    transitions: Steps
    longest: int  # of the episodes
    horizon: int  # the steps after which an episode is cut short

    @staticmethod
    def empty(world: World) -> Counts:
        states = np.zeros((0, len(world.observations)))
        return Counts(states, np.zeros(0), np.zeros(0, TRANSITION), 0, world.settings.max_steps)

    def joined_by(
        self, played: Sequence[tuple[Floats, Steps]], world: World
    ) -> tuple[Counts, Steps]:
        """The counts with these steps added, and the steps with their states numbered alike."""
        numbers = {tuple(state): row for row, state in enumerate(self.states.tolist())}
        steps = np.concatenate([own for _, own in played])
        firsts = np.cumsum([0, *(len(states) for states, _ in played[:-1])])
        offsets = firsts.repeat([len(own) for _, own in played])
        seen = [tuple(state) for states, _ in played for state in states.tolist()]

        def numbered(rows: Ints) -> Ints:
            distinct, places = np.unique(rows, return_inverse=True)
            found = [numbers.setdefault(seen[row], len(numbers)) for row in distinct.tolist()]
            return np.array(found, np.int64)[places]

        steps["state"] = numbered(steps["state"] + offsets)
        following = steps["next"] + offsets
        longest = max(self.longest, int(steps["time"].max()))
        horizon = self._horizon(steps, longest, world)
        is_last = steps["time"] == horizon
        goes_on = (steps["status"] == RUNNING) | (is_last & (steps["status"] == TRUNCATED))
        if horizon >= LEAST_CLOCK:
            goes_on[is_last] |= np.array([seen[row] in numbers for row in following[is_last]], bool)
        steps["next"] = END
        steps["next"][goes_on] = numbered(following[goes_on])

        starts = np.pad(self.starts, (0, len(numbers) - len(self.starts)))
        np.add.at(starts, steps["state"][steps["time"] == 1], 1)
        transitions = self._merged(steps, len(numbers), len(world.actions))
        return Counts(np.array(list(numbers)), starts, transitions, longest, horizon), steps

    def _horizon(self, steps: Steps, longest: int, world: World) -> int:
        endings = steps["status"][steps["time"] == longest]
        many = max(2, CLOCKED_SHARE * np.count_nonzero(steps["time"] == 1))
        if TRUNCATED in endings or (longest >= LEAST_CLOCK and len(endings) >= many):
            return longest
        return self.horizon if longest <= self.horizon else world.settings.max_steps

    def _merged(self, steps: Steps, states: int, actions: int) -> Steps:
        new = np.ones(len(steps), TRANSITION)
        for field in ("state", "action", "next"):
            new[field] = steps[field]
        new["rewards"], new["squares"] = steps["reward"], steps["reward"] ** 2
        both = np.concatenate([self.transitions, new])
        keys = (both["state"] * actions + both["action"]) * (states + 1) + both["next"]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        merged = both[firsts]
        for field in ("count", "rewards", "squares"):
            merged[field] = np.bincount(places, both[field])
        return merged


def counts_out(counts: Counts) -> Snapshot:
    states, starts, transitions, *lengths = counts
    arrays = {"states": states.ravel(), "starts": starts, "transitions": transitions}
    return arrays | value_out("lengths", lengths)


def counts_in(snapshot: Snapshot, world: World) -> Counts:
    starts, width = array_in(snapshot, "starts", np.float64, None), len(world.observations)
    states = array_in(snapshot, "states", np.float64, len(starts) * width).reshape(-1, width)
    transitions = array_in(snapshot, "transitions", TRANSITION, None)
    longest, horizon = value_in(snapshot, "lengths", tuple[int, int])
    with checking("its transitions are not those of this search"):
        indices = transitions["state"], transitions["action"], transitions["next"] - END
        np.ravel_multi_index(indices, (len(states), len(world.actions), len(states) - END))
        numbers = [states.ravel(), starts, *(transitions[f] for f in TRANSITION.names or ())]
        is_counted = transitions["count"].min() > 0 and starts.min() >= 0 and starts.any()
        is_sound = is_counted and all(np.isfinite(each).all() for each in numbers)
        if not (is_sound and 0 < longest <= horizon <= world.settings.max_steps):
            raise ValueError
    return Counts(states, starts, transitions, longest, horizon)
