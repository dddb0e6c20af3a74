"""A `defworld` among a program's own forms, and which of the definitions go with it."""

from collections.abc import Sequence
from typing import NamedTuple

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, Symbol, defined_name, names_in, operator_of
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source, Span

Located = tuple[Form, Span]
_ASSIGNMENTS = ("setf", "setq", "incf", "decf")


class OwnWorld(NamedTuple):
    name: str
    source: Source  # as a .world file would have it, with every form on its own line and column
    starts: set[int]  # where its forms are in the program


def controller_forms(located: Sequence[Located]) -> list[Located]:
    """The forms without the `defworld`, and without the definitions that it alone uses."""
    worlds = [pair for pair in located if operator_of(pair[0]) == "defworld"]
    if not worlds:
        return list(located)
    if len(worlds) > 1:
        raise RgpError("this is a second `defworld`; a program has one world", worlds[1][1])
    if worlds[0] is located[-1]:
        return []
    theirs = used_by(worlds, located)
    ours = used_by([pair for pair in located if pair[1].start not in theirs], located)
    return [pair for pair in located if pair[1].start in ours]


def own_world(source: Source) -> OwnWorld | None:
    if "defworld" not in source.text.lower():
        return None
    located = read_all(source)
    found = [index for index, (form, _) in enumerate(located) if operator_of(form) == "defworld"]
    if not found:
        return None
    defworld = located[found[0]]
    # A form such as (setf *dt* 0.1) defines nothing, and yet the world must see it.
    changers = [pair for pair in located[: found[0]] if operator_of(pair[0]) in _ASSIGNMENTS]
    used = used_by([defworld], located)
    variables = {defined_name(form) for form, span in located if span.start in used} - {None}
    changers = [pair for pair in changers if variables.intersection(names_in(pair[0]))]
    used = used_by([defworld, *changers], located)
    pieces, done = [], 0
    for _, span in located:
        piece, done = source.text[done : span.end], span.end
        blank = "\n" * piece.count("\n") + " " * len(piece.rpartition("\n")[2])
        pieces.append(piece if span.start in used else blank)
    text = "".join(pieces).rstrip()
    name = str(defined_name(defworld[0]) or "")
    return OwnWorld(name, Source(source.name, text, source.first_line), used)


def used_by(roots: Sequence[Located], located: Sequence[Located]) -> set[int]:
    """Where these forms start, and the definitions that they name, however indirectly."""
    definitions: dict[Symbol | None, list[Located]] = {}
    for pair in located:
        if operator_of(pair[0]) not in ("defworld", "defcontroller"):
            definitions.setdefault(defined_name(pair[0]), []).append(pair)
    used, waiting = set(), list(roots)
    while waiting:
        form, span = waiting.pop()
        used.add(span.start)
        waiting += [pair for name in names_in(form) for pair in definitions.pop(name, ())]
    return used
