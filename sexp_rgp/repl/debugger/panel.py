"""Which signals the debugger's screen shows, and what it says of each."""

from rich.text import Text

from sexp_rgp.repl.debugger.history import LENGTH, History, numbers_of
from sexp_rgp.repl.debugger.watches import Watch
from sexp_rgp.syntax.forms import Symbol
from sexp_rgp.views.signals import Channel, Role, variables_of
from sexp_rgp.views.terminal.code_marks import OMITTED, value_text
from sexp_rgp.views.terminal.history import VALUE_WIDTH, SignalRow, clipped, history_lines

# In the order of the screen.
STYLES = {
    Role.OBSERVATION: "green",
    Role.WORLD: "blue",
    Role.CONTROLLER: "magenta",
    Role.WATCH: "cyan",
    Role.ACTION: "yellow",
    Role.CONTROL: "yellow",
    Role.REWARD: "",
}
FIRST_CONTROLS = 4  # where room is short, any more give way to what the controller reads


class Panel:
    """`len` counts its signals."""

    def __init__(self, history: History) -> None:
        self._history, self._timeline = history, history.timeline
        timeline = self._timeline
        self._channels: list[Channel] = []
        if timeline.world.grid and not history.watches and not variables_of(timeline.lifetime):
            return  # its map says it all
        samples = history.recent()
        self._past, self._now = [sample.readings for sample in samples], history.present()
        self._move = None if timeline.paused else timeline.move
        self._errors = samples[-1].errors if self._move else {}
        self._watches: dict[Channel, Watch] = {}
        self._channels = self._chosen()

    def __len__(self) -> int:
        return len(self._channels)

    def lines(self, width: int, room: int, tallest: int = 1) -> list[Text]:
        """Where not all fit, those that bear most on the controller."""
        channels = self._channels
        if not channels:
            return []
        if len(channels) >= room:
            kept = set(sorted(channels, key=self._rank)[: max(room - 2, 1)])
            channels = [each for each in channels if each in kept]
        titles = ("saw", "after") if self._move else ("now", "")
        height = max(min((room - 1) // len(self), tallest), 1)
        lines = history_lines([*map(self._row, channels)], titles, width, LENGTH, height)
        if left_out := len(self) - len(channels):
            lines.append(Text(f"{OMITTED} {left_out:,} more, which (show :all t) shows", "dim"))
        return lines

    def _chosen(self) -> list[Channel]:
        channels = dict.fromkeys(key for each in (*self._past[-1:], self._now) for key in each)
        signals = {each.name: each for each in reversed(channels) if each.role is not Role.WATCH}
        for watch in self._history.watches:
            label = watch.label
            if type(watch.form) is Symbol and label in signals:  # which has a row already
                self._watches[signals[label]] = watch
                continue
            watched = (each for each in channels if each.role is Role.WATCH)
            elements = [each for each in watched if each.name.startswith(f"{label}[")]
            self._watches |= dict.fromkeys(elements or [Channel(label, Role.WATCH)], watch)
        roles = [Role.CONTROLLER] if self._timeline.world.grid else set(STYLES) - {Role.WATCH}
        shown = dict.fromkeys([*(each for each in channels if each.role in roles), *self._watches])
        return sorted(shown, key=lambda channel: list(STYLES).index(channel.role))

    def _rank(self, channel: Channel) -> int:
        name, role = channel
        if channel in self._watches:
            return 0
        if role is Role.CONTROL:
            first = self._timeline.world.controls[:FIRST_CONTROLS]
            return 1 if any(name == each.name for each in first) else 4
        if role is Role.OBSERVATION:
            return 2 if name in self._history.mentioned else 6
        return {Role.CONTROLLER: 3, Role.ACTION: 4}.get(role, 5)

    def _row(self, channel: Channel) -> SignalRow:
        name, role = channel
        watch = self._watches.get(channel)
        scale = watch.scale if watch else None
        scale = scale or self._history.scale_of(channel, numbers_of(channel, self._past))
        values = [each.get(channel) for each in self._past]
        return SignalRow(
            f"{name} (hidden)" if role is Role.WORLD else name,
            STYLES[role],
            *self._pair(channel),
            [None if isinstance(value, str) else value for value in values],
            scale,
            self._errors.get(name, "") if role is Role.WATCH else "",
        )

    def _pair(self, channel: Channel) -> tuple[str, str]:
        """What the last move began with, and what it gave or left."""
        move, world, now = self._move, self._timeline.world, _text(self._now.get(channel))
        if move is None:
            return now, ""
        then = _text(self._past[-1].get(channel))
        if channel.role is Role.ACTION and isinstance(move.action, int):
            return "", world.actions[move.action]
        if channel.role is Role.CONTROL:
            return "clipped" if channel.name in clipped(world, move.action) else "", then
        if channel.role in (Role.CONTROLLER, Role.REWARD):
            return "", now or then
        return then, now


def _text(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return text if len(text := value_text(value)) < VALUE_WIDTH else value_text(value, 2)
