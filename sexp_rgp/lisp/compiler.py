"""The compiler: a core form becomes a tree of closures, once, with every local name resolved."""

from collections.abc import Callable
from typing import NamedTuple

from sexp_rgp.lisp import closures, inline, tracing
from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.memory import Site
from sexp_rgp.lisp.runtime import CONS_WORK, Runtime, ValueCell
from sexp_rgp.lisp.scope import Address, Closure, Frame, Scope, reader, writer
from sexp_rgp.lisp.signature import MISSING, is_self_evaluating
from sexp_rgp.lisp.values import Header, Reference, all_values
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, operator_of, symbol
from sexp_rgp.syntax.source import Span

# The work that each of these costs at run time, over the half unit that any expression does.
_CALL_WORK = 2
_FRAME_WORK = 2
_CLOSURE_WORK = 40
_EXIT_WORK = 20
_MATCH_WORK = 20


class Compiled(NamedTuple):
    """Code to run with no frame, and the global names that it uses."""

    run: Closure
    references: list[Reference]


def compile_core(lisp: Runtime, core: Form, span: Span | None) -> Compiled:
    compiler = _Compiler(lisp)
    return Compiled(compiler.compile(core, span, False), compiler.references)


class _Compiler:
    """Each method takes `single`: whether the result must be one value, as an argument must."""

    def __init__(self, lisp: Runtime) -> None:
        self.lisp = lisp
        self.scope = Scope()
        self.references: list[Reference] = []
        self.local_headers: dict[Symbol, list[Header]] = {}
        # The work on the longest path through the function or loop being compiled.
        self.work = 0.0

    def compile(self, form: Form, span: Span | None, single: bool = True) -> Closure:
        self.work += 0.5
        if type(form) is Cons:
            return _RULES.get(form.car, _Compiler.call)(self, form, form.span or span, single)
        if type(form) is Symbol and (address := self.scope.find(form)):
            self.work += address.hops // 2
            return reader(address)
        if type(form) is not Symbol or is_self_evaluating(form):
            return self.literal(form)
        self.references.append(Reference("read", form, span))
        return closures.global_reader(self.lisp, self.lisp.variable(form), span)

    def each(self, cell: Form, span: Span | None, last_single: bool = True) -> list[Closure]:
        compiled = []
        while cell is not None:
            single = last_single or cell.cdr is not None
            compiled.append(self.compile(cell.car, cell.car_span or span, single))
            cell = cell.cdr
        return compiled

    def body(self, cell: Form, span: Span | None, single: bool) -> Closure:
        steps = self.each(cell, span, single) or [closures.constant(None)]
        return closures.sequence(steps[:-1], steps[-1]) if len(steps) > 1 else steps[0]

    def branches(self, cell: Form, span: Span | None, single: bool) -> list[Closure]:
        before, longest, compiled = self.work, self.work, []
        while cell is not None:
            self.work = before
            compiled.append(self.compile(cell.car, cell.car_span or span, single))
            longest, cell = max(longest, self.work), cell.cdr
        self.work = longest
        return compiled

    def call(self, form: Cons, span: Span | None, single: bool) -> Closure:
        first = len(self.references)  # a check should meet an unknown name before its arguments
        name, arguments = form.car, self.each(form.cdr, span)
        self.work += _CALL_WORK
        if self.local_headers.get(name):
            header = self.local_headers[name][-1]
            self.references.append(Reference("call", name, span, form, header))
            return closures.local_call(
                self.lisp, self.local_function(name), arguments, self.site(name, span), single
            )
        operator = self.lisp.operator(name)
        if self.inlinable(form):
            self.work += CONS_WORK * len(arguments) if name.name in ("cons", "list") else -1
            operands = self.local_and_integer(form)
            quick = operands and inline.local_with_integer(operator, *operands, span)
            for place, number in enumerate(form.cdr if len(arguments) == 2 else ()):
                if type(number) is float and not quick:
                    quick = inline.with_float(
                        operator, arguments[1 - place], number, place == 0, span
                    )
            if quick := quick or inline.short_cut(operator, arguments, span):
                return quick
        place = len(self.references) if operator.function else first
        self.references.insert(place, Reference("call", name, span, form))
        return closures.global_call(self.lisp, operator, arguments, self.site(name, span), single)

    def site(self, name: Symbol, span: Span | None) -> Site:
        self.lisp.site_count += 1
        return Site(self.lisp.site_count, name.name, span)

    def inlinable(self, form: Form) -> bool:
        if operator_of(form) not in inline.NAMES:
            return False
        function = self.lisp.operator(form.car).function
        return function is not None and function.header.origin == "builtin"

    def local_and_integer(self, form: Cons) -> tuple[int, int] | None:
        """The slot and the number, in a call such as (- n 1) where n is in the innermost frame."""
        second = form.cdr and form.cdr.cdr
        if not second or second.cdr or type(second.car) is not int:
            return None
        address = self.scope.find(form.cdr.car) if type(form.cdr.car) is Symbol else None
        is_quick = address and address.hops == 0 and 0 <= second.car < inline.SMALL
        return (address.slot, second.car) if address and is_quick else None

    def address(self, namespace: str, name: Form) -> Address:
        address = self.scope.find((namespace, name))
        assert address is not None, "expansion has checked that the name is in scope"
        self.work += address.hops // 2
        return address

    def local_function(self, name: Symbol) -> Closure:
        return reader(self.address("function", name))

    def quote(self, form: Cons, span: Span | None, single: bool) -> Closure:
        return self.literal(form.cdr.car)

    def literal(self, value: Form) -> Closure:
        if self.lisp.watcher is not None and type(value) in (Cons, list):
            self.lisp.literals.append(value)
        return closures.constant(value)

    def function(self, form: Cons, span: Span | None, single: bool) -> Closure:
        name, lisp = form.cdr.car, self.lisp
        if self.local_headers.get(name):
            return self.local_function(name)
        self.references.append(Reference("call", name, span))
        self.work += _CALL_WORK
        return closures.guarded(lambda frame: lisp.function(name), span)

    def if_(self, form: Cons, span: Span | None, single: bool) -> Closure:
        test = self.compile(form.cdr.car, form.cdr.car_span or span)
        then, *rest = self.branches(form.cdr.cdr, span, single)
        otherwise, condition = rest[0] if rest else closures.constant(None), form.cdr.car
        is_comparison = operator_of(condition) in inline.COMPARISONS and self.inlinable(condition)
        if is_comparison and (operands := self.local_and_integer(condition)):
            return inline.branch_on_integer(condition.car.name, *operands, test, then, otherwise)
        return closures.conditional(test, then, otherwise)

    def progn(self, form: Cons, span: Span | None, single: bool) -> Closure:
        return self.body(form.cdr, span, single)

    def and_(self, form: Cons, span: Span | None, single: bool) -> Closure:
        tests = self.each(form.cdr, span, single) or [closures.constant(T)]
        return closures.conjunction(tests[:-1], tests[-1])

    def or_(self, form: Cons, span: Span | None, single: bool) -> Closure:
        tests = self.each(form.cdr, span, single) or [closures.constant(None)]
        return closures.disjunction(tests[:-1], tests[-1])

    def select(self, form: Cons, span: Span | None, single: bool) -> Closure:
        self.work += _CLOSURE_WORK
        options = self.branches(form.cdr.cdr, span, single)
        return closures.guarded(closures.selection(form.cdr.car, options), span)

    def watch(self, form: Cons, span: Span | None, single: bool) -> Closure:
        # Watching is free, so that a program stops at the same point with a watcher as without.
        self.work -= 0.5
        inner, watcher = self.body(form.cdr.cdr, span, single), self.lisp.watcher
        source = form.cdr.car
        if watcher is None:
            return inner
        names = self.scope.locals
        return closures.watched(self.lisp, watcher, source.form, source.span, names, inner)

    def while_(self, form: Cons, span: Span | None, single: bool) -> Closure:
        before = self.work
        test = self.compile(form.cdr.car, form.cdr.car_span or span)
        body = self.body(form.cdr.cdr, span, True)
        return closures.guarded(
            closures.repetition(self.lisp, test, body, self.work - before + 1), span
        )

    def multiple_value_list(self, form: Cons, span: Span | None, single: bool) -> Closure:
        inner, lisp = self.body(form.cdr, span, False), self.lisp
        return closures.guarded(lambda frame: lisp.make_list(all_values(inner(frame))), span)

    def setq(self, form: Cons, span: Span | None, single: bool) -> Closure:
        name, value = form.cdr.car, self.body(form.cdr.cdr, span, True)
        if address := self.scope.find(name):
            self.work += 1 + address.hops // 2
            return writer(address, value)
        self.work += 2
        self.references.append(Reference("assign", name, span))
        return closures.global_writer(self.lisp.variable(name), value, span)

    def defvar(self, form: Cons, span: Span | None, single: bool) -> Closure:
        """The name is special from here on, even to code compiled before this runs."""
        name, source, *value = form.cdr
        variable = self.lisp.variable(name)
        closures.guarded(lambda frame: variable.check_assignable(), span)(None)
        variable.is_special, variable.source, variable.initial = True, source, MISSING
        variable.help = next(
            (part for part in list(source)[3:] if type(part) is str), variable.help
        )
        if not value:
            return closures.constant(name)
        assign = closures.global_writer(variable, self.body(form.cdr.cdr.cdr, span, True))
        keeps_value = operator_of(source) == "defvar"

        def run(frame: Frame) -> Form:
            if not (keeps_value and variable.is_bound):
                assign(frame)
            return name

        return run

    def block(self, form: Cons, span: Span | None, single: bool) -> Closure:
        self.work += _FRAME_WORK
        self.scope.open()
        self.scope.add(("block", form.cdr.car), 0)
        body = self.body(form.cdr.cdr, span, single)
        self.scope.close()
        return closures.block(body, single)

    def return_from(self, form: Cons, span: Span | None, single: bool) -> Closure:
        self.work += _EXIT_WORK
        hops = self.address("block", form.cdr.car).hops
        return closures.block_exit(hops, self.body(form.cdr.cdr, span, False), span)

    def bind(
        self, name: Symbol, slot: int, declared: list[Symbol], span: Span | None
    ) -> ValueCell | None:
        """Bring a variable into scope. If it is special, return it for a dynamic binding."""
        variable = self.lisp.variable(name) if name in declared else self.lisp.variables.get(name)
        if variable is not None and variable.is_constant:
            raise LispError(f"`{name}` is a constant, so it cannot be a variable", span)
        is_special = variable is not None and (variable.is_special or name in declared)
        self.scope.add(name, None if is_special else slot)
        self.work += _FRAME_WORK if is_special else 1
        return variable if is_special else None

    def bound_body(
        self, names: list[Symbol], cell: Form, span: Span | None, single: bool
    ) -> Closure:
        """A body, to run in a new frame that already holds the values of these names."""
        declared, cell = _declaration(cell)
        self.scope.open()
        steps: list[tuple[int, Closure, ValueCell | None]] = [
            (slot, reader(Address(0, slot)), variable)
            for slot, name in enumerate(names)
            if (variable := self.bind(name, slot, declared, span))
        ]
        body = self.finish_frame(declared, cell, span, single)
        return closures.dynamic_let(steps, body) if steps else body

    def finish_frame(
        self, declared: list[Symbol], cell: Form, span: Span | None, single: bool
    ) -> Closure:
        self.work += _FRAME_WORK
        for name in declared:
            self.scope.add(name, None)
        body = self.body(cell, span, single)
        self.scope.close()
        return body

    def let(self, form: Cons, span: Span | None, single: bool) -> Closure:
        bindings = list(form.cdr.car or [])
        values = [self.body(binding.cdr, span, True) for binding in bindings]
        names = [binding.car for binding in bindings]
        return closures.parallel_let(values, self.bound_body(names, form.cdr.cdr, span, single))

    def let_star(self, form: Cons, span: Span | None, single: bool) -> Closure:
        declared, cell = _declaration(form.cdr.cdr)
        self.scope.open()
        steps = [
            (slot, self.body(binding.cdr, span, True), self.bind(binding.car, slot, declared, span))
            for slot, binding in enumerate(form.cdr.car or [])
        ]
        body = self.finish_frame(declared, cell, span, single)
        if any(variable for _, _, variable in steps):
            blanks = [closures.constant(None)] * len(steps)
            return closures.parallel_let(blanks, closures.dynamic_let(steps, body))
        return closures.sequential_let([value for _, value, _ in steps], body)

    def lambda_(self, form: Cons, span: Span | None, single: bool) -> Closure:
        header, names = form.cdr.car, list(form.cdr.cdr.car or [])
        outer_work, self.work = self.work, 0.0
        self.work += 0 if header.signature.is_simple else _MATCH_WORK
        body = self.bound_body(names, form.cdr.cdr.cdr, span, False)
        work, self.work = self.work, outer_work + _CLOSURE_WORK
        return closures.function_maker(self.lisp, header, body, work)

    def define(self, form: Cons, span: Span | None, single: bool) -> Closure:
        name, code = form.cdr
        header, lisp = code.cdr.car, self.lisp
        self.references.append(Reference("define", name, span, None, header))
        outer_references, self.references = self.references, []
        function = self.compile(code, span)
        header.references, self.references = self.references, outer_references

        def run(frame: Frame) -> Form:
            return tracing.define(lisp, name, function(frame))

        return run

    def flet(self, form: Cons, span: Span | None, single: bool) -> Closure:
        definitions = [(each.car, each.cdr.car) for each in form.cdr.car or []]
        is_recursive = form.car.name == "labels"
        functions = [self.compile(code, span) for _, code in definitions if not is_recursive]
        self.scope.open()
        for slot, (name, code) in enumerate(definitions):
            self.scope.add(("function", name), slot)
            self.local_headers.setdefault(name, []).append(code.cdr.car)
        functions += [self.compile(code, span) for _, code in definitions if is_recursive]
        body = self.finish_frame([], form.cdr.cdr, span, single)
        for name, _ in definitions:
            self.local_headers[name].pop()
        return (closures.sequential_let if is_recursive else closures.parallel_let)(functions, body)


def _declaration(body: Form) -> tuple[list[Symbol], Form]:
    """The names that a core body declares special, and its forms."""
    if body is not None and operator_of(body.car) == "declare":
        return list(body.car.cdr.car.cdr), body.cdr
    return [], body


_RULES: dict[Symbol, Callable[[_Compiler, Cons, Span | None, bool], Closure]] = {
    symbol("quote"): _Compiler.quote,
    symbol("function"): _Compiler.function,
    symbol("if"): _Compiler.if_,
    symbol("progn"): _Compiler.progn,
    symbol("and"): _Compiler.and_,
    symbol("or"): _Compiler.or_,
    symbol("setq"): _Compiler.setq,
    symbol("let"): _Compiler.let,
    symbol("let*"): _Compiler.let_star,
    symbol("flet"): _Compiler.flet,
    symbol("labels"): _Compiler.flet,
    symbol("block"): _Compiler.block,
    symbol("return-from"): _Compiler.return_from,
    symbol("multiple-value-list"): _Compiler.multiple_value_list,
    symbol("%lambda"): _Compiler.lambda_,
    symbol("%define"): _Compiler.define,
    symbol("%defvar"): _Compiler.defvar,
    symbol("%while"): _Compiler.while_,
    symbol("%select"): _Compiler.select,
    symbol("%watch"): _Compiler.watch,
}
