"""A tree as one plain tree of tests, arithmetic, choices and actions, with its names written out.

It offers the same options in every state. It may learn differently: a choice in a function becomes
a choice at each call. A value that remembers keeps its `let`, so that it is evaluated just once.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir import kinds
from sexp_rgp.ir.interface import Interface
from sexp_rgp.ir.tree import Binding, Node, operation
from sexp_rgp.operators import Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.recursion import deep_recursion

MAX_INLINED_NODES = 500_000


def inline(tree: Node, world: Interface, keep_failures: bool = False) -> Node:
    """With `keep_failures`, the plain tree also fails wherever the interpreter would.

    A value that Lisp computes and may never use then stays, as the first step of a `progn`.
    """
    with deep_recursion(), collector_paused():
        return _Inliner(tree, world, keep_failures).plain_tree()


def inline_exactly(tree: Node, world: Interface) -> Node:
    """A plain tree that fails, remembers and learns just as the program does."""
    with deep_recursion(), collector_paused():
        return _with_sharing(_Inliner(tree, world, keep_failures=True).plain_tree(), world)


def _with_sharing(tree: Node, world: Interface) -> Node:
    """The tree with one Binding as the value of all the copies of a choice or of a cell's form."""
    choosers = op.CHOOSERS if learns(tree) else ()

    def origin(node: Node) -> tuple[str, int] | None:
        """Each call has its own copy of a cell's form, but a step may follow several branches."""
        if node.code in op.WITH_CELL:
            return "cell", id(node)
        return ("choice", node.slot) if node.code in choosers else None

    counts = Counter(filter(None, map(origin, tree.parts())))
    keys: dict[Any, Binding] = {one: Binding("shared") for one in counts if counts[one] > 1}

    def marked(node: Node) -> Node:
        key = keys.get(origin(node))
        if key and node.code in (op.PICKMOVE, op.MONITORED):  # these have a value already
            moves = range(len(world.actions)) if node.code == op.PICKMOVE else [node.value]
            return Node(op.CHOICE, key, tuple([Node(op.ACT, move) for move in moves]))
        return node.with_args([marked(arg) for arg in node.args])._replace(value=key or node.value)

    return marked(tree) if keys else tree


def learns(tree: Node) -> bool:
    """Whether a plain tree has a multi-way choice."""
    return any(
        part.code == op.PICKMOVE or (part.code in op.CHOICES and len(part.args) > 1)
        for part in tree.parts()
    )


def after_evaluating(value: Node, body: Node) -> Node:
    """The body, made to fail wherever the value does, and to come after any effect of it."""
    if not value.effects.is_pure:
        return Node(op.LET, Binding("unused"), (value, body), span=body.span)
    if not value.effects.computes or _always_evaluates(body, value):
        return body
    return operation(op.PROGN, value, body, span=body.span)


def _always_evaluates(tree: Node, value: Node) -> bool:
    if tree is value:
        return True
    family = tree.operator.family
    if family is Family.CHOICE or tree.effects.height <= value.effects.height:
        return False
    if family is Family.BRANCH and all(_always_evaluates(arg, value) for arg in tree.args[1:]):
        return True
    surely = tree.args[:1] if family in (Family.BRANCH, Family.LOGIC) else tree.args
    return any(_always_evaluates(arg, value) for arg in surely)


class _Shared(NamedTuple):
    """A subtree that is built once, and counts in full wherever it is placed."""

    tree: Node
    nodes: int


class _Inliner:
    def __init__(self, root: Node, world: Interface, keep_failures: bool) -> None:
        self.root, self.world, self.keep_failures = root, world, keep_failures
        self.nodes = 0
        # Nothing is recursive, so a binding has one value at a time.
        self.values: dict[Binding, _Shared] = {}
        self.used: set[Binding] = set()
        self.equalities: list[Node] = []  # each was an `eql`

    def plain_tree(self) -> Node:
        tree = self.build(self.root, None)
        known = kinds.of_variables(tree, self.world) if self.equalities else {}
        for test in self.equalities:
            if not all(kinds.of_tree(arg, self.world, known).is_whole for arg in test.args):
                raise RgpError(ONLY_WHOLE, test.span)
        return tree

    def build(self, node: Node, after: _Shared | None) -> Node:
        """`after` is what follows if the node finishes without acting."""
        self._count(1)
        code, args = node.code, node.args
        if after and not node.effects.acts:
            self._count(after.nodes)
            return self._kept(self.build(node, None), after.tree)
        if code == op.VARIABLE and node.value in self.values:
            return self._value(node)
        if code == op.LET:
            return self._bound([node.value], args[:1], args[1], after)
        if code == op.CALL:
            return self._bound(node.value.parameters, args, node.value.body, after)
        if code == op.PROGN:
            for step in reversed(args[1:]):
                after = self._share(step, after)
            return self.build(args[0], after)
        first_branch = {Family.CHOICE: 0, Family.BRANCH: 1}.get(node.operator.family, len(args))
        parts = [
            self.build(arg, after if i >= first_branch else None) for i, arg in enumerate(args)
        ]
        built = node.with_args(parts) if args else node
        if code == op.EQL:
            self.equalities.append(built := built._replace(code=op.EQUAL))
        return built

    def _count(self, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > MAX_INLINED_NODES:
            message = f"inlined, this would be over the limit of {MAX_INLINED_NODES:,} nodes"
            raise RgpError(message, self.root.span)

    def _share(self, node: Node, after: _Shared | None) -> _Shared:
        before = self.nodes
        return _Shared(self.build(node, after), self.nodes - before)

    def _kept(self, value: Node, body: Node) -> Node:
        return (
            after_evaluating(value, body) if self.keep_failures or value.effects.remembers else body
        )

    def _bound(
        self, bindings: Sequence[Binding], given: Sequence[Node], body: Node, after: _Shared | None
    ) -> Node:
        values = [self._share(value, None) for value in given]
        # A function may be called within its own argument, so each `let` gets a new variable.
        kept = {
            binding: Binding(binding.name)
            for binding, value in zip(bindings, values, strict=True)
            if self._stays_bound(binding, value.tree, body)
        }
        self.values.update(zip(bindings, values, strict=True))
        self.values.update({old: _Shared(Node(op.VARIABLE, new), 1) for old, new in kept.items()})
        self.used.difference_update(bindings)
        built = self.build(body, after)
        for binding, value in zip(reversed(bindings), reversed(values), strict=True):
            if binding in kept:
                built = Node(op.LET, kept[binding], (value.tree, built), span=value.tree.span)
            else:
                built = self._kept(value.tree, built)
        return built

    def _stays_bound(self, binding: Binding, value: Node, body: Node) -> bool:
        if value.effects.remembers or not value.effects.chooses:
            return value.effects.remembers
        uses = (part.code == op.VARIABLE and part.value is binding for part in body.parts())
        return self.keep_failures or bool(self.world.controls) or sum(uses) > 1

    def _value(self, use: Node) -> Node:
        tree, nodes = self.values[use.value]
        if use.value in self.used:
            self._count(nodes)
            if tree.effects.chooses:
                message = f"`{use.value.name}` holds a choice, which inlining would make twice"
                raise RgpError(message, use.span)
        self.used.add(use.value)
        return tree


ONLY_WHOLE = "outside the interpreter, `case`, `eql` and `evenp` take only whole numbers; use `=`"
