"""The route search's archive: the best ways to each state, by steps that were played. Compiled."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.learning.qtable import NONE

MOVES = 4
# What episodes have shown of a state: where each move led (NONE: it is untried), what the first
# visit earned, and whether that ended the episode.
SEEN = np.dtype(
    [("next", "i4", MOVES), ("reward", "f8"), ("is_met", "i4"), ("ends", "i4")], align=True
)
# The end of a route that meets no state twice, as that of a tree must if it is ever to end.
ARRIVAL = np.dtype(
    [
        ("reward", "f8"),
        ("state", "i4"),
        ("steps", "i4"),
        ("turns", "i4"),
        ("move", "i4"),  # the last
        ("parent", "i4"),  # the arrival that is one move shorter
        ("jump", "i4"),  # one further back, so that any is found in logarithmic time
        ("rival", "i4"),  # the arrival before this one at the same state
    ],
    align=True,
)


class Archive(NamedTuple):
    arrivals: NDArray[Any]  # shortest first
    filled: NDArray[np.int64]  # a single count
    latest: NDArray[np.int32]  # the last arrival at each state
    most: int  # a state that has so many arrivals takes no longer one


def new_archive(state_count: int, met: int, most: int) -> Archive:
    """Room for the arrivals at `met` states. Only the pages that are used are ever touched."""
    arrivals = np.empty(met * (most + MOVES), ARRIVAL)
    return Archive(arrivals, np.zeros(1, np.int64), np.full(state_count, NONE, np.int32), most)


def untried_move(seen: Any) -> int:
    for move in range(MOVES):
        if seen["next"][move] == NONE and not seen["ends"]:
            return move
    return NONE


def grow_routes(
    archive: Archive, seen: NDArray[Any], start: int, max_steps: int, to_untried: bool
) -> int:
    """Fill the archive afresh, by building on each arrival with each move that has been played.

    With `to_untried`, stop at the first arrival that has a move left to try, and give that.
    """
    arrivals = archive.arrivals
    for index in range(archive.filled[0]):
        archive.latest[arrivals[index]["state"]] = NONE
    first = arrivals[0]
    first["state"], first["reward"], first["steps"], first["turns"] = start, 0.0, 0, 0
    first["move"], first["parent"], first["jump"], first["rival"] = NONE, 0, 0, NONE
    archive.latest[start], archive.filled[0], index = 0, 1, 0
    while index < archive.filled[0] and arrivals[index]["steps"] < max_steps:
        here = seen[arrivals[index]["state"]]
        if to_untried and untried_move(here) != NONE:
            return index
        for move in range(MOVES):
            state = here["next"][move]
            if state != NONE and not here["ends"]:
                offer(archive, index, move, state, seen[state]["reward"])
        index += 1
    return NONE


def offer(archive: Archive, parent: int, move: int, state: int, earned: float) -> None:
    """Keep this way to a state if it earns more than every shorter one.

    Of those with one length and last move, the richest is kept, and then the straightest, which
    needs the smallest tree.
    """
    arrivals, before = archive.arrivals, archive.arrivals[parent]
    steps, reward = before["steps"] + 1, before["reward"] + earned
    turns = before["turns"] + (move != before["move"])
    slot, shorter, rival = archive.filled[0], 0, archive.latest[state]
    while rival != NONE:
        old = arrivals[rival]
        if old["steps"] < steps:
            shorter += 1
            if old["reward"] >= reward or shorter == archive.most:
                return
        elif old["move"] == move:
            if old["reward"] > reward or (old["reward"] == reward and old["turns"] <= turns):
                return
            slot = rival
        rival = old["rival"]
    if shorter and passes_through(archive, parent, state):
        return
    new, back = arrivals[slot], arrivals[before["jump"]]
    if slot == archive.filled[0]:
        new["rival"], archive.latest[state] = archive.latest[state], slot
        archive.filled[0] += 1
    new["state"], new["reward"], new["steps"], new["turns"] = state, reward, steps, turns
    is_even = before["steps"] - back["steps"] == back["steps"] - arrivals[back["jump"]]["steps"]
    new["move"], new["parent"], new["jump"] = move, parent, back["jump"] if is_even else parent


def passes_through(archive: Archive, arrival: int, state: int) -> bool:
    """Whether an arrival's route meets this state."""
    arrivals, rival = archive.arrivals, archive.latest[state]
    while rival != NONE:
        steps = arrivals[rival]["steps"]
        while arrivals[arrival]["steps"] > steps:
            jump = arrivals[arrival]["jump"]
            arrival = jump if arrivals[jump]["steps"] >= steps else arrivals[arrival]["parent"]
        if arrival == rival:
            return True
        rival = arrivals[rival]["rival"]
    return False
