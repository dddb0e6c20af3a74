"""Edits, and how a list of them turns one file's forms into another's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, from_items
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Span
from sexp_rgp.trees.diff.alignment import Kind
from sexp_rgp.trees.diff.nodes import Tree


class Hole:
    """Stands in an edit's form for a subtree that comes from elsewhere in the old program."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<{self.name}>"


KEPT, MOVED = Hole("kept"), Hole("moved")


class Side(NamedTuple):
    """What an edit finds in the old program, or leaves in the new one."""

    form: Form
    node: int  # its number in reading order, from 1
    parent: int  # 0 at the top level
    position: int  # among the parent's arguments
    span: Span | None


@dataclass(frozen=True)
class Edit:
    """One difference. An insertion has no `old`, and a deletion no `new`.

    The form around a wrapped or unwrapped subtree has KEPT in its place.
    """

    kind: Kind
    old: Side | None
    new: Side | None
    operator: bool = False  # whether only the operator changed, and not the list's arguments
    kept: int = 0  # the node that an unwrapping leaves


def apply_edits(forms: Sequence[Form], edits: Iterable[Edit]) -> list[Form]:
    """The top-level forms of a program, with these edits made."""
    tree = Tree([(form, None) for form in forms])
    drafts = _drafts(tree)
    # Kept as they were, for moves: a subtree that moves has no edits within it.
    originals = list(drafts)
    at: dict[int, list[Edit]] = defaultdict(list)
    arrivals: dict[int, list[tuple[int, _Draft]]] = defaultdict(list)
    for edit in edits:
        if edit.old:
            _check_fit(tree, edit, edit.old)
            at[edit.old.node].append(edit)
        if edit.new and edit.kind in (Kind.INSERTED, Kind.MOVED):
            arrival = originals[edit.old.node] if edit.old else _draft(edit.new.form)
            arrivals[edit.new.parent].append((edit.new.position, arrival))
    gone = {node for node in at if any(e.kind in (Kind.DELETED, Kind.MOVED) for e in at[node])}
    for node in reversed(range(len(drafts))):
        drafts[node].parts = [drafts[child] for child in tree.children[node] if child not in gone]
        # A wrapping goes around the result of any other edit to the same node.
        for edit in sorted(at.get(node, ()), key=lambda edit: edit.kind is Kind.WRAPPED):
            drafts[node] = _edited(drafts[node], edit, drafts)
    finished: list[Form] = _finish(drafts[0], arrivals)
    return finished


@dataclass(slots=True, eq=False, repr=False)
class _Draft:
    """A node of some tree, while its operator and children may still change."""

    tree: Tree
    node: int
    parts: list["_Draft"]
    operator: Form = None
    made: Form = None

    @property
    def form(self) -> Form:
        return self.tree.forms[self.node]


def _drafts(tree: Tree) -> list[_Draft]:
    drafts = [_Draft(tree, node, []) for node in range(len(tree.forms))]
    for draft, children in zip(drafts, tree.children, strict=True):
        draft.parts = [drafts[child] for child in children]
    return drafts


def _draft(form: Form, kept: _Draft | None = None) -> _Draft:
    drafts = _drafts(Tree([(form, None)]))
    for draft in drafts if kept else ():
        draft.parts = [kept if kept and part.form is KEPT else part for part in draft.parts]
    return drafts[1]


def _check_fit(tree: Tree, edit: Edit, old: Side) -> None:
    fits = old.node < len(tree.forms) and tree.parents[old.node] == old.parent
    if fits and edit.operator:
        fits = tree.is_call(old.node) and tree.forms[old.node].car is old.form
    elif fits and not isinstance(old.form, Cons | list | Hole):
        fits = tree.labels[old.node] == write(old.form)
    if not fits:
        raise RgpError("these edits were made from another program, and do not fit", old.span)


def _edited(draft: _Draft, edit: Edit, drafts: list[_Draft]) -> _Draft:
    if edit.kind is Kind.UNWRAPPED:
        return drafts[edit.kept]
    if edit.new is None or edit.kind is Kind.MOVED:
        return draft
    if edit.operator:
        draft.operator = edit.new.form
        return draft
    return _draft(edit.new.form, draft if edit.kind is Kind.WRAPPED else None)


def _finish(root: _Draft, arrivals: dict[int, list[tuple[int, _Draft]]]) -> Form:
    """Walk the new tree in reading order, which gives the numbers that arrivals are sent to."""
    order: list[_Draft] = []
    waiting = [root]
    while waiting:
        draft = waiting.pop()
        for position, arrival in sorted(arrivals.get(len(order), ()), key=lambda each: each[0]):
            fills_hole = position < len(draft.parts) and draft.parts[position].form is MOVED
            # In a list that stays, a hole is never a child, so the arrival goes between two.
            draft.parts[position : position + fills_hole] = [arrival]
        order.append(draft)
        waiting.extend(reversed(draft.parts))
    for draft in reversed(order):
        parts = [part.made for part in draft.parts]
        if draft.operator:
            draft.made = Cons(draft.operator, from_items(parts))
        elif draft.tree.is_atom(draft.node):
            draft.made = draft.form
        else:
            draft.made = draft.tree.rebuilt(draft.node, parts)
    return root.made
