"""A file's forms as one tree of numbered nodes, so that a subtree is a range of numbers."""

from collections.abc import Sequence
from typing import TypeAlias

from sexp_rgp.syntax.atoms import spell_atom
from sexp_rgp.syntax.forms import Cons, Form, Symbol, from_items
from sexp_rgp.syntax.source import Span

# The labels of nodes that have no operator. A call's label is "(" and its operator.
LIST, DOTTED, VECTOR = "(", "( .", "#("

Located: TypeAlias = tuple[Form, Span | None]
# Gives equal subtrees one number, across all the trees that share it.
Identities: TypeAlias = dict[tuple[object, ...], int]


class NumberedTree:
    """Nodes numbered in reading order. Node 0 is the file, and its children are the forms."""

    def __init__(self, forms: Sequence[Located], identities: Identities | None = None) -> None:
        self.forms: list[Form] = [[form for form, _ in forms]]
        self.spans: list[Span | None] = [None]
        self.labels = [VECTOR]
        self.parents = [0]
        self.positions = [0]
        self.children: list[list[int]] = [[]]
        self._number(forms)
        self.sizes = [1] * len(self.labels)
        self.identities = [0] * len(self.labels)
        self._measure({} if identities is None else identities)

    def _number(self, forms: Sequence[Located]) -> None:
        waiting = [(0, each) for each in reversed(forms)]
        while waiting:
            parent, (form, span) = waiting.pop()
            node = len(self.labels)
            label, parts = _take_apart(form)
            self.forms.append(form)
            self.spans.append(span or self.spans[parent])
            self.labels.append(label)
            self.parents.append(parent)
            self.positions.append(len(self.children[parent]))
            self.children[parent].append(node)
            self.children.append([])
            waiting.extend([(node, part) for part in reversed(parts)])

    def _measure(self, known: Identities) -> None:
        for node in reversed(range(len(self.labels))):
            key = (self.labels[node], *[self.identities[child] for child in self.children[node]])
            self.identities[node] = known.setdefault(key, len(known))
            if node:
                self.sizes[self.parents[node]] += self.sizes[node]

    def end(self, node: int) -> int:
        """The first number past this node's subtree."""
        return node + self.sizes[node]

    def is_call(self, node: int) -> bool:
        return _is_call(self.labels[node])

    def rebuilt(self, node: int, parts: list[Form]) -> Form:
        """The node's form, with these in place of its children."""
        label = self.labels[node]
        if _is_call(label):
            return Cons(self.forms[node].car, from_items(parts))
        if label == DOTTED:
            return from_items(parts[:-1], parts[-1])
        return parts if label == VECTOR else from_items(parts)

    def with_holes(self, root: int, holes: dict[int, Form]) -> Form:
        """The subtree's form, with some of the subtrees within it replaced."""
        above: set[int] = set()
        for node in holes:
            while node != root and (node := self.parents[node]) not in above:
                above.add(node)
        made = dict(holes)
        for node in sorted(above, reverse=True):
            parts = [made.get(child, self.forms[child]) for child in self.children[node]]
            made[node] = self.rebuilt(node, parts)
        return made.get(root, self.forms[root])


def _is_call(label: str) -> bool:
    return label[0] == "(" and label not in (LIST, DOTTED)


def _take_apart(form: Form) -> tuple[str, list[Located]]:
    if type(form) is list:
        return VECTOR, [(item, None) for item in form]
    if type(form) is not Cons:
        return spell_atom(form), []
    parts: list[Located] = []
    rest = form
    while type(rest) is Cons:
        parts.append((rest.car, rest.car_span))
        rest = rest.cdr
    if rest is not None:
        return DOTTED, [*parts, (rest, None)]
    if type(form.car) is Symbol:
        return "(" + spell_atom(form.car), parts[1:]
    return LIST, parts
