"""Signals and Q-values against time: the charts that the terminal and the pictures both draw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.wording import counted, printable
from sexp_rgp.views.rollouts import Rollout
from sexp_rgp.views.signals import ACTION, Channel, Role, labels_of
from sexp_rgp.views.terminal.charts import NEUTRAL_PEN, Chart, Line
from sexp_rgp.views.terminal.learning import option_name

ALL, Q_VALUES = "all", "q-values"
USUAL_CHARTS, BRIEF_CHARTS, MOST_CHARTS = 8, 4, 40
USUAL_CHOICES, MOST_CHOICES, MOST_OPTIONS = 2, 8, 7
MOST_POINTS, MOST_NAMED = 4000, 12
WIDEST, ROWS, BRIEF_ROWS, LEAST_HEIGHT, MOST_HEIGHT = 160, 24, 12, 3, 10  # in a terminal
NUMBER_WIDTH = len("-1.234e-05")
_OUTPUTS = (Role.ACTION, Role.CONTROL)


class SignalCharts(NamedTuple):
    signals: list[Chart]  # over one episode
    q_values: list[Chart]  # over the whole lifetime
    notes: list[str]
    rows: int  # that the charts should share in a terminal

    def __rich__(self) -> RenderableType:
        """Charts that share an x axis have one ruler, under the last."""
        count = len(self.signals) + len(self.q_values)
        height = min(max(self.rows // max(count, 1) - 1, LEAST_HEIGHT), MOST_HEIGHT)
        names = [name for chart in self.signals for name in chart.levels.values()]
        margin = max([NUMBER_WIDTH, *map(len, names)])
        charts = [
            replace(
                chart, height=height, max_width=WIDEST, margin=margin, has_ruler=chart is group[-1]
            )
            for group in (self.signals, self.q_values)
            for chart in group
        ]
        return Group(*charts, *map(Text, self.notes))


def signal_charts(
    rollouts: Mapping[str, Rollout], wanted: Sequence[str] = (), brief: bool = False
) -> SignalCharts:
    """Each of `wanted` is a chart, such as "volts" or "setpoint+tacho"; or ALL, or Q_VALUES.

    With none, those that say most are picked: if `brief`, only what goes in and what comes out.
    """
    episode = _SameEpisode(rollouts)
    groups, choices = [], 0
    notes: list[str] = []
    for name in wanted:
        if name.lower() == Q_VALUES:
            choices = MOST_CHOICES
        elif name.lower() == ALL and name.lower() not in episode.channels:
            groups += [[channel] for channel in episode.labels]
        else:
            groups.append(episode.named(name))
    if choices and not any(rollout.q_values.choices for rollout in rollouts.values()):
        raise RgpError("there are no Q-values to draw: no choice here has two options or more")
    if not wanted:
        usual, notes = episode.usual(brief)
        groups, choices = [[channel] for channel in usual], 0 if brief else USUAL_CHOICES
    if len(groups) > MOST_CHARTS:
        raise RgpError(f"that is {len(groups):,} charts, and the limit is {MOST_CHARTS}; name some")
    q_values = [
        chart
        for name, rollout in rollouts.items()
        for chart in _q_charts(rollout, choices, f"{name}, " if len(rollouts) > 1 else "")
    ]
    captions = [
        f"{name}: {rollout.caption()}" if len(rollouts) > 1 else rollout.caption()
        for name, rollout in rollouts.items()
    ]
    notes = [printable(note) for note in notes + captions]
    signals = [episode.chart(group) for group in groups]
    return SignalCharts(signals, q_values, notes, BRIEF_ROWS if brief else ROWS)


class _SameEpisode:
    """The signals of one or more programs, which all met the same luck."""

    def __init__(self, rollouts: Mapping[str, Rollout]) -> None:
        self.rollouts = rollouts
        found = dict.fromkeys(channel for one in rollouts.values() for channel in one.signals)
        labels = labels_of(found)
        self.labels = {channel: labels[channel] for channel in found}
        self.channels = {label.lower(): channel for channel, label in self.labels.items()}

    def named(self, names: str) -> list[Channel]:
        parts = [names] if names.lower() in self.channels else names.split("+")
        return [channel for part in parts for channel in self._matching(part.lower())]

    def _matching(self, name: str) -> list[Channel]:
        """`heat` stands for all of `heat[0]` and on, and `delta` for each cell of that form."""
        if name in self.channels:
            return [self.channels[name]]
        starts = (f"{name}[", f"({name} ")
        if found := [one for label, one in self.channels.items() if label.startswith(starts)]:
            return found
        known = list(self.channels)
        advice = did_you_mean(name, [*known, ALL, Q_VALUES]) or f"; there are {_listed(known)}"
        raise RgpError(f"there is no signal `{name}`{advice}")

    def values(self, channel: Channel) -> dict[str, list[float | str]]:
        """For each program that has this signal."""
        rollouts = self.rollouts.items()
        return {name: one.signals[channel] for name, one in rollouts if channel in one.signals}

    def usual(self, brief: bool) -> tuple[list[Channel], list[str]]:
        """The signals that change and repeat no other, and notes on the rest."""
        changing: dict[object, Channel] = {}
        constants = []
        for channel, label in self.labels.items():
            if brief and channel.role not in (Role.OBSERVATION, *_OUTPUTS):
                continue
            values = tuple(map(tuple, self.values(channel).values()))
            first = values[0][0]
            if channel.role in _OUTPUTS:
                changing[channel] = channel
            elif all(each.count(first) == len(each) for each in values):
                constants.append(f"{label} = {first if type(first) is str else f'{first:.4g}'}")
            else:
                changing.setdefault(values, channel)
        order = [*_OUTPUTS, Role.OBSERVATION, Role.CONTROLLER, Role.WORLD, Role.REWARD]
        ranked = sorted(changing.values(), key=lambda channel: order.index(channel.role))
        most = BRIEF_CHARTS if brief else USUAL_CHARTS
        notes = [f"Constant: {_listed(constants)}."] if constants else []
        if rest := ranked[most:]:
            notes.append(f"Not drawn: {_listed([self.labels[channel] for channel in rest])}.")
        return [channel for channel in changing.values() if channel in ranked[:most]], notes

    def chart(self, channels: Sequence[Channel]) -> Chart:
        """A program keeps its colour from chart to chart. What they all share is drawn once."""
        levels, lines, programs = self._levels(channels), [], list(self.rollouts)
        codes: dict[float | str, int] = {word: code for code, word in levels.items()}
        first_pen, shared_pen = 0, NEUTRAL_PEN
        for channel in channels:
            by_program = self.values(channel)
            first, *others = by_program.values()
            if len(by_program) == len(programs) > 1 and all(each == first for each in others):
                drawn, shared_pen = [("", first, shared_pen)], shared_pen - 1
            else:
                drawn = [(n, v, first_pen + programs.index(n)) for n, v in by_program.items()]
                first_pen += len(programs)
            for name, values, pen in drawn:
                label = [self.labels[channel] if channels[1:] else "", name if programs[1:] else ""]
                if levels and channel != ACTION:  # among symbols, nil and numbers are gaps
                    values = [codes.get(value, np.nan) for value in values]
                line = _line(", ".join(filter(None, label)), np.arange(len(values)) + 1, values)
                lines.append(line._replace(pen=pen))
        return Chart(
            printable(_listed([self.labels[channel] for channel in channels])),
            "step",
            lines,
            levels={code: printable(word[:24]) for code, word in levels.items()},
            x_range=(1, max(one.episode.steps for one in self.rollouts.values())),
            is_held=bool(levels) or all(channel.role in _OUTPUTS for channel in channels),
        )

    def _levels(self, channels: Sequence[Channel]) -> dict[int, str]:
        """The names of the actions taken, or else the symbols that the variables held."""
        seen = {one: 0 for c in channels for values in self.values(c).values() for one in values}
        if list(channels) == [ACTION]:
            actions = next(iter(self.rollouts.values())).world.actions
            return {int(one): actions[int(one)] for one in seen}
        return dict(enumerate(one for one in seen if isinstance(one, str)))


def _q_charts(rollout: Rollout, most: int, prefix: str) -> Iterator[Chart]:
    """For the choices that were visited most."""
    log = rollout.q_values
    busiest = sorted(log.choices, key=lambda choice: -choice.visits)[:most]
    for choice in sorted(busiest, key=lambda choice: choice.index):
        values = log.values_of(choice)
        best = sorted(np.argsort(-values[-1], kind="stable")[:MOST_OPTIONS])
        lines = [_line(option_name(choice.options[i]), log.steps, values[:, i]) for i in best]
        title = f"{prefix}Q of choice {choice.index} ({counted(choice.visits, 'visit')})"
        yield Chart(printable(title), "step of the lifetime", lines)


def _line(label: str, steps: object, values: object) -> Line:
    """A long one keeps the least and the greatest of each stretch, so that no spike is lost."""
    x, y = np.asarray(steps), np.asarray(values, float)
    if len(y) > MOST_POINTS:
        stretches = np.array_split(np.arange(len(y)), MOST_POINTS // 2)
        ends = [(part[y[part].argmin()], part[y[part].argmax()]) for part in stretches]
        kept = np.unique([0, *np.ravel(ends), len(y) - 1])
        x, y = x[kept], y[kept]
    return Line(printable(label), x.tolist(), y.tolist())


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
