"""Applies a diff's edits to the old forms, to see that they give the new ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sexp_rgp.syntax.forms import Cons, Form, from_items
from sexp_rgp.syntax.printer import write
from sexp_rgp.trees.diff.alignment import EditKind
from sexp_rgp.trees.diff.nodes import NumberedTree
from sexp_rgp.trees.diff.structure import KEPT, MOVED, Edit, EditSide, Hole


def apply_edits(forms: Sequence[Form], edits: Iterable[Edit]) -> list[Form]:
    """The top-level forms of a program, with these edits made."""
    tree = NumberedTree([(form, None) for form in forms])
    drafts = _drafts(tree)
    # Kept as they were, for moves: a subtree that moves has no edits within it.
    originals = list(drafts)
    at: dict[int, list[Edit]] = defaultdict(list)
    arrivals: dict[int, list[tuple[int, _Draft]]] = defaultdict(list)
    for edit in edits:
        if edit.old:
            _check_fit(tree, edit, edit.old)
            at[edit.old.node].append(edit)
        if edit.new and edit.kind in (EditKind.INSERTED, EditKind.MOVED):
            arrival = originals[edit.old.node] if edit.old else _draft(edit.new.form)
            arrivals[edit.new.parent].append((edit.new.position, arrival))
    gone = {
        node for node in at if any(e.kind in (EditKind.DELETED, EditKind.MOVED) for e in at[node])
    }
    for node in reversed(range(len(drafts))):
        drafts[node].parts = [drafts[child] for child in tree.children[node] if child not in gone]
        # A wrapping goes around the result of any other edit to the same node.
        for edit in sorted(at.get(node, ()), key=lambda edit: edit.kind is EditKind.WRAPPED):
            drafts[node] = _edited(drafts[node], edit, drafts)
    finished: list[Form] = _finish(drafts[0], arrivals)
    return finished


@dataclass(slots=True, eq=False, repr=False)
class _Draft:
    """A node of some tree, while its operator and children may still change."""

    tree: NumberedTree
    node: int
    parts: list["_Draft"]
    operator: Form = None
    made: Form = None

    @property
    def form(self) -> Form:
        return self.tree.forms[self.node]


def _drafts(tree: NumberedTree) -> list[_Draft]:
    drafts = [_Draft(tree, node, []) for node in range(len(tree.forms))]
    for draft, children in zip(drafts, tree.children, strict=True):
        draft.parts = [drafts[child] for child in children]
    return drafts


def _draft(form: Form, kept: _Draft | None = None) -> _Draft:
    drafts = _drafts(NumberedTree([(form, None)]))
    for draft in drafts if kept else ():
        draft.parts = [kept if kept and part.form is KEPT else part for part in draft.parts]
    return drafts[1]


def _check_fit(tree: NumberedTree, edit: Edit, old: EditSide) -> None:
    fits = old.node < len(tree.forms) and tree.parents[old.node] == old.parent
    if fits and edit.operator:
        fits = tree.is_call(old.node) and tree.forms[old.node].car is old.form
    elif fits and not isinstance(old.form, Cons | list | Hole):
        fits = tree.labels[old.node] == write(old.form)
    assert fits, "these edits were made from another program"


def _edited(draft: _Draft, edit: Edit, drafts: list[_Draft]) -> _Draft:
    if edit.kind is EditKind.UNWRAPPED:
        return drafts[edit.kept]
    if edit.new is None or edit.kind is EditKind.MOVED:
        return draft
    if edit.operator:
        draft.operator = edit.new.form
        return draft
    return _draft(edit.new.form, draft if edit.kind is EditKind.WRAPPED else None)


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
        elif not isinstance(draft.form, Cons | list):
            draft.made = draft.form
        else:
            draft.made = draft.tree.rebuilt(draft.node, parts)
    return root.made
