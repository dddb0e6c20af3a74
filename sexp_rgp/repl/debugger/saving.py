"""The controller's own file, into which `save` writes the user's changes and nothing else.

The program that the prompt runs stands alone, so it also holds what came from other files. Its
top-level forms are matched with the file's by what they define, and only those are carried over
that the user has changed, or that a change needs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sexp_rgp.agent.program import Program
from sexp_rgp.repl.debugger.composing import VARIABLE_DEFINERS, start_with_comments
from sexp_rgp.syntax.forms import Cons, Form, Symbol, defined_name, lists_in, names_in, operator_of
from sexp_rgp.syntax.reader import tokens
from sexp_rgp.syntax.source import Source, Span, spliced

if TYPE_CHECKING:
    from sexp_rgp.worlds.world import World

# Forms of one kind can take each other's place.
_KINDS = {
    **dict.fromkeys(VARIABLE_DEFINERS, "variable"),
    **dict.fromkeys(["defun", "defmacro"], "operator"),
    **dict.fromkeys(["setq", "setf"], "assignment"),
}


class _TopLevel(NamedTuple):
    form: Form
    span: Span
    kind: str
    names: tuple[Symbol, ...]  # those that it gives a meaning or a value


@dataclass
class File:
    path: Path
    stored: Source  # what it held when it was last read or written
    original: Program  # what the changes are made to. Saving leaves this, so `undo` undoes them.
    # Forms that the prompt's program has through no change of the user's, as text.
    unasked: set[str] = field(default_factory=set)
    provided: set[Symbol] = field(default_factory=set)  # the names that loading it defines
    world_name: str | None = None  # the world that the user has since chosen
    settings: dict[str, Any] = field(default_factory=dict)  # and those that they have changed

    def with_forms_of(self, current: Program) -> Program:
        """The file's program, with the changes that the user has made to its forms."""
        edits = list(self._edits(current))
        original = self.original
        return original.with_text(spliced(original.source.text, edits)) if edits else original

    def updated(self, current: Program, world: World | None) -> Program:
        """As `with_forms_of`, and with the changes that the user has made to its world."""
        program = self.with_forms_of(current)
        if world is None or (self.world_name is None and not self.settings):
            return program
        from sexp_rgp.agent.in_world import Naming, world_name_in

        if self.world_name is None and not world_name_in(program.in_world):
            return program.with_world(world)
        return program.with_naming(Naming(self.world_name, self.settings))

    def overridden(self, current: Program) -> list[Symbol]:
        """The functions that the file keeps, although the prompt has another file's."""
        return [
            name
            for new, old in _matched(current, self.original)
            if old and old.kind == "operator" and old.span.text != new.span.text
            if new.span.text in self.unasked
            for name in old.names
        ]

    def _edits(self, current: Program) -> Iterator[tuple[int, int, str]]:
        pairs = _matched(current, self.original)
        wanted = self._wanted(pairs, current)
        loads = [each.span for each in _top_level(self.original) if each.kind == "load"]
        waiting: list[_TopLevel] = []
        for new, old in pairs:
            if old is None:
                waiting += [new] if new in wanted else []
                continue
            # A library that is loaded later could undo a new definition.
            if waiting and not (loads and old.span.start <= loads[-1].start):
                yield _insertion(waiting, old.span)
                waiting = []
            if new in wanted:
                yield from _replacement(old.span, new.span, old.span)
        original = self.original
        if waiting:
            yield _insertion(waiting, original.outer_span)
        if current.span.text != original.span.text:
            yield from _replacement(original.span, current.span, original.outer_span)
        # A variable's new definition has its whole value, which an old assignment would spoil.
        revalued = {each.names for each in wanted if each.kind == "variable"}
        kept = {old for _, old in pairs}
        for old in _top_level(original):
            if old.kind == "assignment" and old.names in revalued and old not in kept:
                yield old.span.start, old.span.end, ""

    def _wanted(
        self, pairs: list[tuple[_TopLevel, _TopLevel | None]], current: Program
    ) -> set[_TopLevel]:
        """The forms that the user changed, and those that they need and the file lacks."""
        differing = [new for new, old in pairs if old is None or old.span.text != new.span.text]
        wanted = {new for new in differing if new.span.text not in self.unasked}
        provided = self.provided.union(*(each.names[-1:] for each in _top_level(self.original)))
        lacking: dict[Symbol, list[_TopLevel]] = defaultdict(list)
        for new in differing:
            if new.names and new.names[-1] not in provided:
                lacking[new.names[-1]].append(new)
        waiting = [each.form for each in wanted]
        if current.span.text != self.original.span.text:
            waiting.append(current.controller)
        while waiting:
            for name in names_in(waiting.pop()):
                needed = lacking.pop(name, [])
                wanted.update(needed)
                waiting += [each.form for each in needed]
        return wanted


def _top_level(program: Program) -> list[_TopLevel]:
    return [
        _TopLevel(form, span, _KINDS.get(operator, operator), _names_given_by(form))
        for form, span in program.located_definitions
        if (operator := operator_of(form))
    ]


def _names_given_by(form: Cons) -> tuple[Symbol, ...]:
    kind = _KINDS.get(operator_of(form) or "")
    if kind and type(form.cdr) is Cons:
        return tuple(names_in(form.cdr.car))  # several, for (setf f) or (fdefinition 'f)
    return tuple(filter(None, map(defined_name, lists_in(form))))


def _matched(current: Program, original: Program) -> list[tuple[_TopLevel, _TopLevel | None]]:
    """Each of the current forms, with the original one that it stands for."""
    news = _top_level(current)
    counts = Counter((new.kind, new.names) for new in news)
    olds: dict[tuple[str, tuple[Symbol, ...]], list[_TopLevel]] = defaultdict(list)
    for old in _top_level(original):
        olds[old.kind, old.names].append(old)
    # Where the file defines a name more often, the last definitions are those that count.
    turns = {key: iter(olds[key][-count:]) for key, count in counts.items()}
    return [(new, next(turns[new.kind, new.names], None)) for new in news]


def _insertion(forms: list[_TopLevel], before: Span) -> tuple[int, int, str]:
    spans = [each.span._replace(start=start_with_comments(each.span)) for each in forms]
    start = start_with_comments(before)
    return start, start, "".join(f"{span.text}\n\n" for span in spans)


def _replacement(old: Span, new: Span, outer: Span) -> Iterator[tuple[int, int, str]]:
    """`simplify` lifts the comments out of a form that it rewrites, and they go in above it."""
    lifted = [
        f"{token.form}\n"
        for token in tokens(Source(old.source.name, old.text))
        if token.type.endswith("COMMENT")
        and token.form not in new.text
        and token.form in new.source.text
    ]
    yield outer.start, outer.start, "".join(lifted)
    yield old.start, old.end, new.text
