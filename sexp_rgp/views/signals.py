"""A step's named signals, read in one way for screens, traces and plots."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from sexp_rgp.agent.lifetime import Lifetime, Move
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T

MOST_ELEMENTS = 1000  # of one variable's list or vector


class Role(StrEnum):
    OBSERVATION = "observation"
    ACTION = "action"  # the index of a discrete action
    CONTROL = "control"  # after clipping
    REWARD = "reward"
    WORLD = "world"  # a variable of the world that the controller cannot observe
    CONTROLLER = "controller"  # a variable or a memory cell
    WATCH = "watch"  # an expression that the debugger was asked to show


class Channel(NamedTuple):
    """Which signal. Two of different roles may have the same name."""

    name: str
    role: Role


# True is 1 and nil is 0. Any other symbol is its name.
Readings: TypeAlias = dict[Channel, float | str]

ACTION, REWARD = Channel("action", Role.ACTION), Channel("reward", Role.REWARD)


class SignalReader:
    """Make one for a lifetime, and call `read` with each move as it is made.

    Variables are read after the controller has run and before the world moves. So the world's
    belong with what the controller saw, and the controller's with what it did.
    """

    def __init__(self, lifetime: Lifetime) -> None:
        self._lifetime, world = lifetime, lifetime.world
        self._observations = [Channel(one.name, Role.OBSERVATION) for one in world.observations]
        self._controls = [Channel(one.name, Role.CONTROL) for one in world.controls]
        self._variables: Readings = {}
        lifetime.on_act = self._sample

    def read(self, move: Move) -> Readings:
        """The signals of the latest move. A variable that has no value yet is left out."""
        readings: Readings = dict(zip(self._observations, move.state, strict=True))
        if isinstance(move.action, tuple):
            readings.update(zip(self._controls, move.action, strict=True))
        else:
            readings[ACTION] = move.action
        readings[REWARD] = move.reward + 0.0  # never -0
        return readings | self._variables

    def _sample(self) -> None:
        self._variables = variables_of(self._lifetime)


def variables_of(lifetime: Lifetime) -> Readings:
    """The world's hidden variables and the controller's own, as they stand now."""
    hidden = lifetime.world.hidden_state(lifetime.simulator)
    readings = dict(flattened(hidden.items(), Role.WORLD))
    readings.update(flattened(lifetime.phenotype.memory(), Role.CONTROLLER))
    return readings


def flattened(
    named: Iterable[tuple[str, Form]], role: Role, depth: int = 0
) -> Iterator[tuple[Channel, float | str]]:
    """Each element of a list, a vector or a matrix is a signal, named as in `heat[2]`."""
    for name, value in named:
        kind = type(value)
        if kind is float or kind is int:
            yield Channel(name, role), value
        elif kind is Fraction:
            yield Channel(name, role), float(value)
        elif value is None or value is T:
            yield Channel(name, role), int(value is T)
        elif kind is Symbol or kind is str:
            yield Channel(name, role), str(value)
        elif (kind is Cons or kind is list) and depth < 2:
            elements = zip(range(MOST_ELEMENTS), _elements(value), strict=False)
            yield from flattened(((f"{name}[{i}]", one) for i, one in elements), role, depth + 1)


def _elements(sequence: Form) -> Iterator[Form]:
    """It may be dotted or circular."""
    if type(sequence) is list:
        yield from sequence
    while type(sequence) is Cons:
        yield sequence.car
        sequence = sequence.cdr


def labels_of(channels: Iterable[Channel], taken: Iterable[str] = ()) -> dict[Channel, str]:
    """Each signal's name. Where that is taken, its role comes first, as in `world.speed`."""
    labels, used = {}, set(taken)
    for channel in sorted(channels, key=lambda channel: channel not in (ACTION, REWARD)):
        labels[channel] = f"{channel.role}.{channel.name}" if channel.name in used else channel.name
        used.add(labels[channel])
    return labels
