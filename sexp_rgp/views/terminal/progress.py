"""Live progress on standard error: one moving line on a terminal, and a few plain ones if not."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sexp_rgp.runs.plans import Progress, RunOptions
from sexp_rgp.search.protocol import Generation
from sexp_rgp.views.terminal.console import messages

FIRST_GAP, LONGEST_GAP = 2.0, 300.0  # seconds between plain lines, doubling each time
BAR_WIDTH = 24
COMPILING = "Compiling the engine. This takes up to half a minute, once; later runs use the cache."


class _Reading(NamedTuple):
    """A report of progress. Its clock runs on, since the next may be a long generation away."""

    heading: str
    detail: str
    seconds: float
    left: float | None
    taken: float  # when, by the monotonic clock

    def __rich__(self) -> Group:
        since = time.monotonic() - self.taken
        total = None if self.left is None else self.seconds + self.left
        bar = ProgressBar(total, self.seconds, BAR_WIDTH)
        timing = _timing(self.seconds + since, self.left and max(0.0, self.left - since))
        line = Table.grid(padding=(0, 1))
        line.add_row(Text(self.heading), bar, Text(timing))
        return Group(line, Text(self.detail))


class Meter(ABC):
    """Shows a heading, a bar and a line of detail. Use it as a context manager."""

    def __init__(self) -> None:
        self.console = messages()
        self._live = Live(console=self.console, transient=True)
        self._gap, self._due = FIRST_GAP, 0.0
        self._unshown: str | None = None
        self._has_news = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.finish()

    def finish(self) -> None:
        """Leave the latest state as a plain line."""
        self._has_news.set()
        if self._live.is_started:
            self._live.stop()
        if self._unshown:
            self.say(self._unshown)
        self._unshown = None

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    def compiling(self) -> None:
        self.say(COMPILING)

    def begin(self, seconds: float) -> None:
        if not self._animate("searching", "", seconds, None):
            threading.Thread(target=self._fill_silence, args=(seconds,), daemon=True).start()

    def _fill_silence(self, seconds: float) -> None:
        """Plain lines until the first report, which may be a long generation away."""
        gap = FIRST_GAP
        while not self._has_news.wait(gap):
            seconds, gap = seconds + gap, min(2 * gap, LONGEST_GAP)
            self.say(f"searching: no score yet ({duration(seconds)})")

    @abstractmethod
    def progress(self, progress: Progress) -> None: ...

    def controls(self, workers: int | None = None, scheduler: str | None = None) -> RunOptions:
        """For work that reports to this meter."""
        return RunOptions(
            workers=workers,
            scheduler=scheduler,
            on_compile=self.compiling,
            on_note=self.say,
            on_begin=self.begin,
            on_progress=self.progress,
        )

    def _animate(self, heading: str, detail: str, seconds: float, left: float | None) -> bool:
        """Whether there is a terminal to show this on."""
        if not self.console.is_terminal or self.console.is_dumb_terminal:
            return False
        self._live.update(_Reading(heading, detail, seconds, left, time.monotonic()))
        self._live.start(refresh=True)
        return True

    def show(self, heading: str, detail: str, seconds: float, left: float | None) -> None:
        self._has_news.set()
        self._unshown = f"{heading}: {detail} ({_timing(seconds, left)})"
        animated = self._animate(heading, detail, seconds, left)
        if not animated and (now := time.monotonic()) >= self._due:
            self.say(self._unshown)
            self._unshown, self._due = None, now + self._gap
            self._gap = min(2 * self._gap, LONGEST_GAP)


def describe_generation(row: Generation) -> str:
    parts = [f"best {row.best_fitness:.5g}"]
    if row.mean_fitness <= row.best_fitness:  # if not, they were measured on different episodes
        parts.append(f"mean {row.mean_fitness:.5g}")
    if row.learning_effort:
        parts.append(f"learning effort {row.learning_effort:.2f}")
    return ", ".join([*parts, f"size {row.mean_nodes:.0f}"])


class RunMeter(Meter):
    def __init__(
        self, describe: Callable[[Any], str] = describe_generation, unit: str = "generation"
    ) -> None:
        super().__init__()
        self.describe, self.unit = describe, unit

    def progress(self, progress: Progress) -> None:
        heading = f"{self.unit} {progress.generation:,}"
        heading += f" of {progress.planned:,}" if progress.planned else ""
        self.show(heading, self.describe(progress.row), progress.seconds, progress.seconds_left)


class StudyMeter(Meter):
    """`on_start` is called once, when the runs begin."""

    def __init__(self, on_start: Callable[[], None] | None) -> None:
        super().__init__()
        self._on_start = on_start

    def progress(self, progress: Progress) -> None:
        if self._on_start:
            self._on_start()
            self._on_start = None
        heading, trial = f"{progress.generation:,} of {progress.planned:,} runs", progress.row
        detail = f"{trial.case.name}, {trial.arm.label}"
        self.show(heading, detail, progress.seconds, progress.seconds_left)


def _timing(seconds: float, left: float | None) -> str:
    return duration(seconds) + (f", {duration(left)} left" if left else "")


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
