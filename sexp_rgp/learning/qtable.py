"""The qtable: one agent's qstates, their state-action pairs, and the update that is waiting."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import Stream, new_stream
from sexp_rgp.settings import Settings

NONE = -1

QSTATE = np.dtype(
    [
        ("choice", np.int32),  # the index of the choice that owns it
        ("first_sap", np.int32),
        ("options", np.int32),
        ("trace", np.int32),  # its place among the traces, if it has one
        ("visits", np.int64),
        ("backed_up", np.float64),  # its best value when the current sweep began
    ],
    align=True,
)
# A state-action pair. `transition` is the first of a linked list, kept for full backups.
SAP = np.dtype([("value", np.float64), ("tried", np.bool_), ("transition", np.int32)], align=True)
# A qstate has at most one trace, since using one of its pairs resets those of the siblings.
TRACE = np.dtype([("eligibility", np.float64), ("sap", np.int32), ("qstate", np.int32)], align=True)
TRANSITION = np.dtype(
    [
        ("qstate", np.int64),  # where it led; NONE if the episode terminated
        ("count", np.int64),
        ("rewards", np.float64),  # summed over the count, as are the discounts
        ("discounts", np.float64),
        ("next", np.int64),
    ],
    align=True,
)
STATUS = np.dtype(
    [
        # How much of each array is in use.
        ("qstates", np.int64),
        ("saps", np.int64),
        ("traces", np.int64),
        ("transitions", np.int64),
        # The last decision, whose update waits for the next qstate, and what has happened since.
        ("qstate", np.int64),
        ("sap", np.int64),
        ("reward", np.float64),
        ("discount", np.float64),
        ("decay", np.float64),
        ("episodes", np.int64),
        ("chanced", np.bool_),  # this episode met a multi-way choice or a random move
    ],
    align=True,
)


class Rates(NamedTuple):
    alpha: float
    gamma: float
    lambda_: float
    epsilon: float
    free_trials: int
    backup_every: int
    backup_sweeps: int


class QTable(NamedTuple):
    qstates: NDArray[Any]
    saps: NDArray[Any]
    traces: NDArray[Any]
    transitions: NDArray[Any]
    status: NDArray[Any]  # a single record
    stream: Stream
    rates: Rates


def new_qtable(settings: Settings, qstates: int, saps: int, transitions: int) -> QTable:
    """An empty qtable with room for this much."""
    table = QTable(
        np.zeros(qstates, QSTATE),
        np.zeros(saps, SAP),
        np.zeros(qstates, TRACE),
        np.zeros(transitions, TRANSITION),
        np.zeros(1, STATUS),
        new_stream(),
        Rates(*(getattr(settings, name) for name in Rates._fields)),
    )
    clear(table, 0)
    return table


def with_room(table: QTable, options: int) -> QTable:
    """The table, or a larger copy if one more qstate or transition would not fit."""
    status = table.status[0]
    needs = {
        "qstates": status["qstates"] + 1,
        "traces": status["qstates"] + 1,
        "saps": status["saps"] + options,
        "transitions": status["transitions"] + 1,
    }
    larger: dict[str, Any] = {
        name: np.resize(getattr(table, name), 2 * needed)
        for name, needed in needs.items()
        if len(getattr(table, name)) < needed
    }
    return table._replace(**larger) if larger else table


def clear(table: QTable, seed: int) -> None:
    """Forget every qstate, ready for a new lifetime."""
    status = table.status[0]
    status["qstates"] = status["saps"] = status["traces"] = status["transitions"] = 0
    status["episodes"] = 0
    status["sap"] = NONE
    table.stream[0] = seed


def add_qstate(table: QTable, choice: int, options: int) -> int:
    """Register a qstate with all its values at 0, and give its index."""
    status = table.status[0]
    index = int(status["qstates"])
    qstate = table.qstates[index]
    qstate["choice"], qstate["options"], qstate["first_sap"] = choice, options, status["saps"]
    qstate["visits"] = qstate["trace"] = 0
    for option in range(options):
        sap = table.saps[status["saps"] + option]
        sap["value"], sap["tried"], sap["transition"] = 0.0, False, NONE
    status["qstates"] += 1
    status["saps"] += options
    return index


def best_value(table: QTable, qstate: int) -> float:
    """The max over a of Q(s, a)."""
    return best_option(table, qstate)[1]


def best_option(table: QTable, qstate: int) -> tuple[int, float, float]:
    """The first option with the highest value, that value, and the highest of the other options.

    There are no early exits, since the processor cannot guess which option is best.
    """
    first, options = table.qstates[qstate]["first_sap"], table.qstates[qstate]["options"]
    if options == 4:
        return best_of_four(table.saps, first)
    best, highest, second = 0, table.saps[first]["value"], -np.inf
    for option in range(1, options):
        value = table.saps[first + option]["value"]
        best = option if value > highest else best
        highest, second = max(highest, value), max(second, min(highest, value))
    return best, highest, second


def best_of_four(saps: NDArray[Any], first: int) -> tuple[int, float, float]:
    """The same for a maze's four moves, in pairs. Each step waits for it, and a loop is slower."""
    a, b = saps[first]["value"], saps[first + 1]["value"]
    c, d = saps[first + 2]["value"], saps[first + 3]["value"]
    left, right = max(a, b), max(c, d)
    left_best, right_best = int(b > a), 2 + int(d > c)
    second = max(min(left, right), min(a, b), min(c, d))
    return right_best if right > left else left_best, max(left, right), second


def best_tried_option(table: QTable, qstate: int) -> int:
    """What back-coding keeps: the best of the options tried, the first on a tie; else NONE."""
    first = table.qstates[qstate]["first_sap"]
    best, highest = NONE, -np.inf
    for option in range(table.qstates[qstate]["options"]):
        sap = table.saps[first + option]
        if sap["tried"] and (best == NONE or sap["value"] > highest):
            best, highest = option, sap["value"]
    return best
