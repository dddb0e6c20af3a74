"""A study spelt out: every job in it, as plain values that need no other file."""

import itertools
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from sexp_rgp.randomness import RUN, derive
from sexp_rgp.syntax.errors import RgpError

MAX_RUNS = 100_000  # in all
MAX_ARMS = 1000
SEED_RANGE = 10**15  # spreadsheets keep 15 digits


class Arm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One algorithm with its settings."""

    label: str
    job: dict[str, Any]  # a plan's table. Each run puts in its own `seed`.
    batch: Annotated[int, Meta(ge=1)] = 1  # runs to a task, so that short ones pay their way


class Case(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Arms that meet the same problem, and so share a plot and are compared."""

    name: Annotated[str, Meta(pattern=r"^\w[\w.=-]*\Z", max_length=120)]  # fit to name a file
    about: str
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)]  # of each arm
    champions: bool  # whether each run ends with finals, and its champion is kept
    arms: Annotated[tuple[Arm, ...], Meta(min_length=1)]

    @property
    def title(self) -> str:
        return f"{self.name}: {self.about}" if self.about else self.name


class Trial(NamedTuple):
    """One run in a study."""

    case: Case
    arm: Arm
    run: int  # from 1
    seed: int


class Study(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    command: Literal["evolve", "cycle"]  # the one that does a single such run
    cases: Annotated[tuple[Case, ...], Meta(min_length=1)]

    @property
    def runs(self) -> int:
        return sum(case.runs * len(case.arms) for case in self.cases)

    def trials(self, seed: int) -> Iterator[Trial]:
        """Every run. Its seed is the same whatever else is in the study, and no rival's."""
        for case in self.cases:
            for arm in case.arms:
                arm_seed = derive(derive(seed, RUN), zlib.crc32(arm.label.encode()))
                for run in range(1, case.runs + 1):
                    yield Trial(case, arm, run, derive(arm_seed, run) % SEED_RANGE)


def new_study(command: Literal["evolve", "cycle"], cases: Sequence[Case]) -> Study:
    """Cases whose names would be the same file are numbered."""
    named: dict[str, Case] = {}
    for case in cases:
        names = (case.name if n == 1 else f"{case.name}_{n}" for n in itertools.count(1))
        name = next(name for name in names if name.lower() not in named)
        named[name.lower()] = msgspec.structs.replace(case, name=name)
    study = Study(command, tuple(named.values()))
    check_size(study)
    return study


def check_size(study: Study) -> None:
    check_arms(sum(len(case.arms) for case in study.cases))
    if study.runs > MAX_RUNS:
        raise RgpError(f"this study has {study.runs:,} runs; the limit is {MAX_RUNS:,}")


def check_arms(count: int) -> None:
    if count > MAX_ARMS:
        kinds = "combinations of world, algorithm and settings"
        raise RgpError(f"this study has {count:,} {kinds}; the limit is {MAX_ARMS:,}")


def file_name(parts: Sequence[str]) -> str:
    """A name that is safe as a file's, and that no spreadsheet takes for a formula."""
    return re.sub(r"^\W+|[^\w.=-]+", "_", "_".join(parts))[:100]
