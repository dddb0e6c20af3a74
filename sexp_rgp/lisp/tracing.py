"""Global definitions, and the tracing of calls to them."""

from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Function, all_values
from sexp_rgp.syntax.forms import Cons, Form, Symbol, from_items
from sexp_rgp.syntax.printer import brief

_WIDTH = 200
_DEEPEST_INDENT = 20


def define(lisp: Runtime, name: Symbol, function: Function | None) -> Symbol:
    """Give a name its global function or macro. A traced name stays traced."""
    if name in lisp.traced:
        if function is None or function.header.kind != "function":
            del lisp.traced[name]
        else:
            lisp.traced[name], function = function, _reporting(lisp, name, function)
    lisp.operator(name).define(function)
    return name


def trace(lisp: Runtime, name: Symbol) -> None:
    define(lisp, name, lisp.traced.setdefault(name, lisp.function(name)))


def untrace(lisp: Runtime, name: Symbol) -> None:
    if name in lisp.traced:
        define(lisp, name, lisp.traced.pop(name))


def _reporting(lisp: Runtime, name: Symbol, function: Function) -> Function:
    def report(text: str) -> None:
        lisp.spend(10 * len(text))
        indent = "  " * (1 + min(lisp.trace_depth, _DEEPEST_INDENT))
        lisp.terminal.put(f"{lisp.terminal.fresh_line()}{indent}{lisp.trace_depth}: {text}\n")

    def call(arguments: list[Form]) -> Form:
        report(brief(Cons(name, from_items(arguments[:_WIDTH])), _WIDTH))
        lisp.trace_depth += 1
        try:
            result = function.call(arguments)
        finally:
            lisp.trace_depth -= 1
        report(" ".join([f"{name} returned", *(brief(v, _WIDTH) for v in all_values(result))]))
        return result

    return Function(function.header, call)
