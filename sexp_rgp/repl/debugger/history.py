"""The signals of the latest moves. They are read by living those moves again, when first wanted.

So a long run pays nothing for them, and a new watch has a past.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.memory import Memory
from sexp_rgp.repl.debugger.timeline import Timeline
from sexp_rgp.repl.debugger.watches import Evaluation, Watch, outcome_of
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.views.planes import mentions_of
from sexp_rgp.views.signals import ACTION, Channel, Readings, Role, SignalReader, variables_of
from sexp_rgp.views.terminal.history import Scale, widened
from sexp_rgp.worlds.world import State

LENGTH = 60
# The most of the first episode that is played ahead to choose the scales, also in expressions.
FORESEEN_MOVES, FORESEEN_WORK = 200, 20_000
KEPT_EVERY = 25  # of the samples that are far away, where watches remember
WIDEST_BOUNDS = 1e6  # any wider stand for no bounds


class Sample(NamedTuple):
    readings: Readings
    errors: dict[str, str]  # of the watches that failed
    ending: Readings | None  # as things stood afterwards, if the move ended its episode
    memory: Memory | None  # the watches', afterwards


class Standing(NamedTuple):
    """How things stand between moves."""

    state: State
    variables: Readings
    values: dict[str, Form]  # what the watches read


class History:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.watches: Sequence[Watch] = ()
        self._evaluation: Evaluation | None = None
        self._samples: dict[int, Sample] = {}  # by the position that each one's move led to
        self._scales: dict[Channel, Scale] = {}
        self._has_foreseen = False
        self._program: Program | None = None
        timeline.on_branch = self._forget_after

    def watch(self, watches: Sequence[Watch], program: Program | None) -> None:
        """Add these to the signals. `program` has them with their definitions."""
        self.watches = watches
        if (program and program.source.text) != (self._evaluation and self._evaluation.text):
            self._evaluation = Evaluation(program, self.timeline) if program else None
            self._program, self._samples, self._has_foreseen = program, {}, False

    @cached_property
    def mentioned(self) -> set[str]:
        """The observations that the controller's code names."""
        counts = mentions_of(self.timeline.lifetime.phenotype)
        return {each.name for i, each in enumerate(self.timeline.world.observations) if counts[i]}

    def recent(self) -> list[Sample]:
        """Of this episode's latest moves."""
        timeline, position = self.timeline, self.timeline.position
        began = position - timeline.lifetime.episodes[timeline.episode].steps
        wanted = range(max(position - LENGTH, began) + 1, position + 1)
        if not self._has_foreseen:
            self._foresee()
        if missing := [each for each in wanted if each not in self._samples]:
            with timeline.excursion():
                self._recall(missing[0] - 1, missing[-1], began)
            self._samples = {
                at: sample
                for at, sample in self._samples.items()
                if abs(at - position) < 4 * LENGTH or (sample.memory and at % KEPT_EVERY == 0)
            }
        return [self._samples[each] for each in wanted]

    def present(self) -> Readings:
        """The observations, variables and watches where the lifetime now stands."""
        timeline = self.timeline
        last = self._samples.get(timeline.position)
        if timeline.move and not timeline.paused and last and last.ending is not None:
            return last.ending
        steps = timeline.lifetime.episodes[-1].steps
        return self._read(self._standing(), steps, last.memory if last and steps else None)

    def scale_of(self, channel: Channel, values: Sequence[float]) -> Scale | None:
        """It stays as it was, unless it must widen to hold these values."""
        old = self._scales.get(channel)
        numbers = [*values, *(old or ())]
        for low, high in self._stated_scales(channel):
            old = old if old and not low <= old[0] <= old[1] <= high else (low, high)
            if all(low <= each <= high for each in numbers):
                break
        if (scale := widened(old, values, symmetric=self.timeline.world.is_external)) is not None:
            self._scales[channel] = scale
        return scale

    def _stated_scales(self, channel: Channel) -> list[Scale]:
        """Those that follow from a signal's bounds, the narrowest first."""
        world, (name, role) = self.timeline.world, channel
        if channel == ACTION:
            return [(0, max(len(world.actions) - 1, 1))]
        own = {Role.CONTROL: world.controls, Role.OBSERVATION: world.observations}.get(role, ())
        if (index := next((i for i, each in enumerate(own) if each.name == name), None)) is None:
            return []
        _, low, high, integer = own[index]
        # A plant under control keeps to a sliver of its bounds.
        is_sliver = role is Role.OBSERVATION and not integer
        if is_sliver and not world.is_external:  # what was foreseen says more
            return []
        if is_sliver and len(world.stated_bounds) == len(own):
            low, high = world.stated_bounds[index]
        if not 0 < high - low < WIDEST_BOUNDS:
            return []
        tenth = [(low / 10, high / 10)] if is_sliver and low < 0 < high else []
        return [*tenth, (low, high)]

    def _foresee(self) -> None:
        """Play the opening apart, so that the scales need not widen at each of the first steps."""
        timeline, self._has_foreseen = self.timeline, True
        if timeline.world.is_external:  # which may not bear a second instance
            return
        other = Timeline(timeline.program, timeline.world, timeline.seed, len)
        ahead = History(other)
        ahead.watch(self.watches, self._program)
        with suppress(RgpError):  # the user will come to it
            for start in range(0, FORESEEN_MOVES, 10):
                ahead._recall(start, start + 10, 0)
                if other.lifetime.episodes[0].over or other.recorder.hits.total() > FORESEEN_WORK:
                    break
        readings = [sample.readings for sample in ahead._samples.values()]
        for channel in dict.fromkeys(channel for each in readings for channel in each):
            self.scale_of(channel, numbers_of(channel, readings))

    def _recall(self, start: int, end: int, began: int) -> None:
        """Read the moves between two positions of the episode that `began` at a third."""
        timeline, evaluation, lifetime = self.timeline, self._evaluation, self.timeline.lifetime
        if evaluation and evaluation.remembers:
            start = max((at for at in self._samples if began < at <= start), default=began)
            memory = self._samples[start].memory if start > began else None
            evaluation.lisp.memory = memory.copy() if memory else Memory()
        timeline.go_to(start)
        reader = SignalReader(lifetime)
        sample_variables = lifetime.on_act
        captured: dict[str, Form] = {}

        def on_act() -> None:
            assert sample_variables is not None
            sample_variables()
            if evaluation:
                captured.update(evaluation.capture(lifetime, timeline.recorder.variables))

        endings: list[Standing] = []
        lifetime.on_act, timeline.on_end = on_act, lambda: endings.append(self._standing())
        try:
            while timeline.position < end and not endings:
                captured.clear()
                move = timeline.replay()
                readings, errors, memory = reader.read(move), {}, None
                if evaluation:
                    values = outcome_of(timeline.world, move) | captured
                    readings |= evaluation.read(move.state, move.step - 1, values)
                    errors = evaluation.errors
                    memory = evaluation.lisp.memory.copy() if evaluation.remembers else None
                ending = self._read(endings[0], move.step, memory) if endings else None
                self._samples[timeline.position] = Sample(readings, errors, ending, memory)
        finally:
            lifetime.on_act = timeline.on_end = None

    def _standing(self) -> Standing:
        lifetime, evaluation = self.timeline.lifetime, self._evaluation
        values = evaluation.capture(lifetime, self.timeline.locals()) if evaluation else {}
        return Standing(lifetime.state, variables_of(lifetime), values)

    def _read(self, standing: Standing, steps: int, memory: Memory | None) -> Readings:
        state, variables, values = standing
        names = (Channel(each.name, Role.OBSERVATION) for each in self.timeline.world.observations)
        readings: Readings = dict(zip(names, state, strict=True))
        if evaluation := self._evaluation:
            evaluation.lisp.memory = memory.copy() if memory else Memory()
            readings |= evaluation.read(state, steps, values)
        return readings | variables

    def _forget_after(self, position: int) -> None:
        self._samples = {at: sample for at, sample in self._samples.items() if at <= position}


def numbers_of(channel: Channel, readings: Iterable[Readings]) -> list[float]:
    values = (each.get(channel) for each in readings)
    return [value for value in values if value is not None and not isinstance(value, str)]
