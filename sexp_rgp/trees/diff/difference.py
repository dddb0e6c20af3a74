"""The whole difference between two programs: in structure and, given a world, in behaviour."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sexp_rgp.agent.program import Program, program_of_forms
from sexp_rgp.syntax.fmt import read_lisp
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.trees.diff.structure import Edit, EditSide, Structure

if TYPE_CHECKING:
    from sexp_rgp.trees.diff.behaviour import Behaviour
    from sexp_rgp.trees.diff.sides import Engine
    from sexp_rgp.worlds.world import World


@dataclass(frozen=True)
class Difference:
    sources: tuple[Source, Source]
    forms: tuple[list[tuple[Form, Span]], list[tuple[Form, Span]]]
    structure: Structure
    behaviour: Behaviour | None = None

    @property
    def edits(self) -> list[Edit]:
        return self.structure.edits

    def __bool__(self) -> bool:
        return bool(self.edits or (self.behaviour and self.behaviour.changes))

    def programs(self) -> tuple[Program, Program]:
        """The two files as controllers."""
        a, b = map(program_of_forms, self.sources, self.forms)
        return a, b

    @cached_property
    def _line_starts(self) -> list[list[int]]:
        return [[0, *(end.end() for end in re.finditer("\n", s.text))] for s in self.sources]

    def place(self, side: EditSide, file: int) -> tuple[int, int]:
        """The line and column of one side of an edit, in file 0 or file 1."""
        starts, offset = self._line_starts[file], side.span.start if side.span else 0
        line = bisect_right(starts, offset)
        return line, offset - starts[line - 1] + 1

    def summary(self) -> dict[str, Any]:
        """The difference as plain values, for JSON."""
        edits = [
            {
                "kind": edit.kind.value,
                "old": self._side(edit.old, 0),
                "new": self._side(edit.new, 1),
            }
            for edit in self.edits
        ]
        if (behaviour := self.behaviour) is None:
            return {"edits": edits, "changed_states": None, "behaviour": None}
        changes = [
            {**change._asdict(), "a": sorted(change.a), "b": sorted(change.b)}
            for change in behaviour.changes
        ]
        states = [list(change.state) for change in behaviour.changes]
        return {
            "edits": edits,
            "changed_states": None if behaviour.same is None else states,
            "behaviour": {
                "world": behaviour.world.name,
                "verdict": behaviour.verdict,
                "reason": behaviour.reason,
                "complete": behaviour.complete,
                "changes": changes,
                "seed": behaviour.seed,
                "scores": [score._asdict() for score in behaviour.scores],
            },
        }

    def _side(self, side: EditSide | None, file: int) -> dict[str, Any] | None:
        if side is None:
            return None
        line, column = self.place(side, file)
        return {"form": write(side.form), "line": line, "column": column}


def diff(
    a: Program | Source, b: Program | Source, world: World | None = None, seed: int = 0
) -> Difference:
    """What changed from A to B. With no world, either may be the source of any s-expressions."""
    old, new = (each.source if isinstance(each, Program) else each for each in (a, b))
    forms = read_lisp(old), read_lisp(new)
    difference = Difference((old, new), forms, Structure(*forms))
    if world is None:
        return difference
    programs = (a, b) if isinstance(a, Program) and isinstance(b, Program) else None
    return with_behaviour(difference, programs or difference.programs(), world, seed)


def with_behaviour(
    difference: Difference,
    programs: tuple[Program, Program],
    world: World,
    seed: int = 0,
    named: str | None = None,
    changes: Mapping[str, Any] | None = None,
    engine: Engine | None = None,
) -> Difference:
    """The same difference, with the two programs run in this world, each with its own names.

    `named` and `changes` are what the user said of the world, which may include names.
    """
    from sexp_rgp.trees.diff.behaviour import compare_behaviour
    from sexp_rgp.trees.diff.naming import with_own_names

    a, b = (with_own_names(world, program, named, changes) for program in programs)
    return replace(difference, behaviour=compare_behaviour(programs, (a, b), seed, engine))
