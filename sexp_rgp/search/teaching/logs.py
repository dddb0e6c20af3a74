"""A CSV of observations and actions, as a program or a spreadsheet wrote it."""

import csv
import math
import re
from array import array
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from textwrap import shorten
from typing import TextIO

import numpy as np

from sexp_rgp.ir.interface import action_numbers
from sexp_rgp.search.teaching.students import Examples
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import file_errors
from sexp_rgp.worlds.world import World

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # lines
TRUTHS = {"true": 1.0, "false": 0.0}
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # or a decimal comma, for all that it shows


def read_log(path: Path, world: World) -> Examples:
    # Only names and numbers are read, so a title or a note may be in any encoding.
    with (
        file_errors("read", path),
        path.open(encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        reader = _LogReader(path, world)
        try:
            numbers = reader.read(file)
        except csv.Error as error:
            raise reader.error(str(error)) from None
    if not numbers:
        raise RgpError(f"{path} has no rows below its header")
    table = np.frombuffer(numbers).reshape(-1, len(reader.wanted))
    states, actions = np.hsplit(table, [len(world.observations)])
    if world.controls:
        actions = actions.clip(*np.array([(each.low, each.high) for each in world.controls]).T)
    return Examples(states, actions)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def _wanted_columns(world: World) -> list[list[str]]:
    """The names that each column may have, the surest first. A trace adds a role to a clash."""
    observed = [each.name for each in world.observations]
    wanted = [[f"observation.{name}", name, f"obs-{i}"] for i, name in enumerate(observed)]
    for index, (name, *_) in enumerate(world.controls):
        own = f"control.{name}" if name in observed else name
        wanted.append([f"control.{name}", own, f"control-{index}", f"action-{index}"])
    if not world.controls:
        wanted.append(["action", "action"])
    elif len(world.controls) == 1 and "action" not in observed:
        wanted[-1].append("action")
    return [list(map(_plain, names)) for names in wanted]


class _LogReader:
    def __init__(self, path: Path, world: World) -> None:
        self.path, self.world, self.wanted = path, world, _wanted_columns(world)
        self.line = 0
        self.named_actions = {_plain(k): v for k, v in action_numbers(world.actions).items()}
        self.marks: dict[str, int] = {}  # the first line with each decimal mark
        self.doubt: RgpError | None = None  # about a comma that may mark thousands

    def error(self, cause: str) -> RgpError:
        return RgpError(f"{self.path}, line {self.line}: {cause}")

    def read(self, file: TextIO) -> "array[float]":
        start, self.delimiter, header = self._header(list(islice(file, HEADER_WITHIN)))
        columns = self._columns(header)
        file.seek(0)
        rows = csv.reader(
            islice(file, start, None), delimiter=self.delimiter, skipinitialspace=True
        )
        numbers = array("d")
        for row in rows:
            self.line = start + rows.line_num
            if not "".join(row).strip():
                continue
            if "".join(row[len(header) :]).strip():
                raise self.error(f"it has {len(row)} cells, and the header has {len(header)}")
            cells = [row[column] if column < len(row) else "" for column in columns]
            if _plain(cells[0]) != header[columns[0]]:  # joined logs repeat their header
                numbers.extend(self._numbers(cells))
        if self.doubt and "," not in self.marks:
            raise self.doubt
        return numbers

    def _header(self, lines: Sequence[str]) -> tuple[int, str, list[str]]:
        """The line, and the delimiter, that give most of the wanted names."""
        if any("\0" in line for line in lines):
            raise RgpError(f"{self.path} is not UTF-8 text; save it as CSV UTF-8")
        if not any(line.strip() for line in lines):
            raise RgpError(f"{self.path} is empty")
        known = {name for names in self.wanted for name in names}
        readings = [
            (number, mark, list(map(_plain, cells)))
            for number, line in enumerate(lines, 1)
            for mark in DELIMITERS
            for cells in csv.reader([line], delimiter=mark, skipinitialspace=True)
        ]
        return max(readings, key=lambda each: (len(known.intersection(each[2])), len(each[2])))

    def _columns(self, header: list[str]) -> list[int]:
        found = [next((name for name in names if name in header), "") for names in self.wanted]
        if missing := [n[1] for n, name in zip(self.wanted, found, strict=True) if not name]:
            lacks, has = (shorten(", ".join(names), 200) for names in (missing, header))
            needs = f"{self.world.name} needs one for each observation and action"
            raise RgpError(f"{self.path} has no column for {lacks}; {needs}. Its header has {has}")
        if twice := [name for name in found if header.count(name) > 1]:
            raise RgpError(f"{self.path} has two columns called `{twice[0]}`; rename one")
        return list(map(header.index, found))

    def _numbers(self, cells: list[str]) -> list[float]:
        action = None if self.world.controls else self._action(cells.pop())
        if "." not in self.marks and any("." in cell for cell in cells):
            self._note_mark(".")
        try:
            numbers = list(map(float, cells))
        except ValueError:
            numbers = [math.nan]
        if not math.isfinite(sum(numbers)):
            numbers = [self._number(cell, self.wanted[i][1]) for i, cell in enumerate(cells)]
        return numbers if action is None else [*numbers, action]

    def _action(self, cell: str) -> int:
        if (named := self.named_actions.get(_plain(cell))) is not None:
            return named
        first, count = self.world.first_action, len(self.world.actions)
        if (number := self._number(cell, "action") - first) not in range(count):
            raise self.error(f"`action` is {cell}, not one from {first} to {first + count - 1}")
        return int(number)

    def _number(self, cell: str, column: str) -> float:
        text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
        try:
            number = TRUTHS[text] if text in TRUTHS else float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            what = f"{cell.strip()!r:.40}, not a finite number" if text else "empty"
            raise self.error(f"`{column}` is {what}")
        if self.delimiter != ";" and THOUSANDS.fullmatch(text):
            cause = f"the comma in {text} could mark decimals or thousands"
            self.doubt = self.doubt or self.error(f"{cause}; write numbers like 1234.5")
        elif "," in text:
            self._note_mark(",")
        return number

    def _note_mark(self, mark: str) -> None:
        self.marks.setdefault(mark, self.line)
        if len(self.marks) > 1:
            both = (
                f"line {self.marks['.']} has a number with a point, and {self.marks[',']} a comma"
            )
            raise self.error(f"{both}; use one decimal mark, and none for thousands")
