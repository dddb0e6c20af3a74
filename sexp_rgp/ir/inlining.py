"""A tree as one plain tree of tests, arithmetic, choices and actions, with its names written out.

It offers the same options in every state. It may learn differently: a choice in a function becomes
a choice at each call.
"""

from collections.abc import Sequence
from typing import NamedTuple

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
        return _Inliner(tree, world, keep_failures).build(tree, None)


def after_evaluating(value: Node, body: Node) -> Node:
    """The body, made to fail wherever the value does."""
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
        if not args:
            return node
        first_branch = {Family.CHOICE: 0, Family.BRANCH: 1}.get(node.operator.family, len(args))
        built = node.with_args(
            [self.build(arg, after if i >= first_branch else None) for i, arg in enumerate(args)]
        )
        return self._as_equality(built) if code == op.EQL else built

    def _count(self, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > MAX_INLINED_NODES:
            message = f"inlined, this would be over the limit of {MAX_INLINED_NODES:,} nodes"
            raise RgpError(message, self.root.span)

    def _share(self, node: Node, after: _Shared | None) -> _Shared:
        before = self.nodes
        return _Shared(self.build(node, after), self.nodes - before)

    def _kept(self, value: Node, body: Node) -> Node:
        if not self.keep_failures:
            return body
        if value.effects.chooses:
            raise RgpError("the engine cannot make a choice apart from its use", value.span)
        return after_evaluating(value, body)

    def _bound(
        self, bindings: Sequence[Binding], given: Sequence[Node], body: Node, after: _Shared | None
    ) -> Node:
        values = [self._share(value, None) for value in given]
        self.values.update(zip(bindings, values, strict=True))
        self.used.difference_update(bindings)
        built = self.build(body, after)
        for value in reversed(values):
            built = self._kept(value.tree, built)
        return built

    def _value(self, use: Node) -> Node:
        tree, nodes = self.values[use.value]
        if use.value in self.used:
            self._count(nodes)
            if tree.effects.chooses:
                message = f"`{use.value.name}` holds a choice, which inlining would make twice"
                raise RgpError(message, use.span)
        self.used.add(use.value)
        return tree

    def _as_equality(self, test: Node) -> Node:
        if not all(kinds.of_tree(arg, self.world).is_whole for arg in test.args):
            raise RgpError(ONLY_WHOLE, test.span)
        return test._replace(code=op.EQUAL)


ONLY_WHOLE = "outside the interpreter, `case`, `eql` and `evenp` take only whole numbers; use `=`"
