"""Constructors that keep actions out of tests, arguments and bindings.

So a node that acts is always an action, or an `if`, `let`, `progn`, choice or call around one.
"""

from collections.abc import Callable, Sequence

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Binding, Node, UserFunction, operation, truth
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Span


def applied(code: int, arguments: Sequence[Node], span: Span | None) -> Node:
    """An operator on the arguments' values."""
    _refuse_actions(arguments)
    return operation(code, *arguments, span=span)


def function_call(function: UserFunction, arguments: Sequence[Node], span: Span | None) -> Node:
    _refuse_actions(arguments)
    return Node(op.CALL, function, tuple(arguments), span=span)


def choice(code: int, options: Sequence[Node], actions: int, span: Span | None) -> Node:
    """A choice of one bare action, or of all the world's `actions` in order, is a single node."""
    moves = [option.value if option.code == op.ACT else None for option in options]
    if code == op.CHOICE and len(moves) == 1 and moves[0] is not None:
        return Node(op.MONITORED, moves[0], span=span)
    if code == op.CHOICE and moves == list(range(actions)):
        return Node(op.PICKMOVE, span=span)
    return operation(code, *options, span=span)


def let(binding: Binding, value: Node, body: Node, span: Span | None) -> Node:
    """An unused value stays if it can fail, choose or remember: the interpreter evaluates it."""
    _refuse_actions([value])
    if binding in body.effects.free or value.effects.computes or value.effects.chooses:
        return Node(op.LET, binding, (value, body), span=span)
    return body


def evaluated_once(
    values: list[Node], build: Callable[[list[Node]], Node], span: Span | None
) -> Node:
    """What `build` makes of the values, which it may repeat, reorder or leave out."""
    if all(value.effects.is_pure for value in values):
        return build(values)
    names = [Node(op.VARIABLE, Binding("argument"), span=value.span) for value in values]
    made = build(names)
    for name, value in zip(reversed(names), reversed(values), strict=True):
        made = let(name.value, value, made, span)
    return made


def conditional(test: Node, then: Node, otherwise: Node, span: Span | None) -> Node:
    if test.effects.acts and not test.effects.holds:
        return sequence([test, otherwise], span)
    if test.code in (op.CONSTANT, op.TRUTH) and not test.name:
        return then if test.effects.holds else otherwise
    _refuse_actions([test])
    return operation(op.IF, test, then, otherwise, span=span)


def sequence(steps: Sequence[Node], span: Span | None) -> Node:
    """The steps that can matter, up to one that surely acts."""
    end = next((i for i, step in enumerate(steps) if not step.effects.returns), len(steps) - 1)
    following = [steps[end] if steps else truth(False, span)]  # from the last step back

    def joined() -> Node:
        return operation(op.PROGN, *following[::-1], span=span) if following[1:] else following[0]

    for step in reversed(steps[: max(end, 0)]):
        if step.effects.acts:
            following.append(step)
        elif step.effects.computes or step.effects.chooses:
            following = [let(Binding("unused"), step, joined(), span)]
    return joined()


def connective(code: int, parts: Sequence[Node], span: Span | None) -> Node:
    """`and` or `or`. One that may act is spelled with `if`."""
    if len(parts) <= 1:
        return parts[0] if parts else truth(code == op.AND, span)
    if not any(part.effects.acts for part in parts):
        return operation(code, *parts, span=span)
    made = parts[-1]
    for part in reversed(parts[:-1]):
        if code == op.AND:
            made = conditional(part, made, truth(False, span), span)
        else:
            made = conditional(part, truth(True, span), made, span)
    return made


def _refuse_actions(parts: Sequence[Node]) -> None:
    for part in parts:
        if part.effects.acts:
            message = "this may perform an action where a value is wanted"
            raise RgpError(f"{message}; keep actions in the branches of an `if`", part.span)
