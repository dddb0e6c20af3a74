"""How the expansion pass treats the forms that bind variables and make functions.

Whatever a lambda list says beyond plain names (defaults, patterns) is lowered to a `let*`.
"""

from sexp_rgp.lisp.compiler import compile_core
from sexp_rgp.lisp.errors import FAILURES, LispError, located
from sexp_rgp.lisp.expander import Expander, fill
from sexp_rgp.lisp.signature import Parameter, Signature, is_self_evaluating, variable_name
from sexp_rgp.lisp.special_forms import special
from sexp_rgp.lisp.values import Function, Header, Kind, Origin
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, operator_of, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.source import Span


@special("let", "bindings &body forms", "Bind variables, all at once, around the forms.")
@special("let*", "bindings &body forms", "Bind variables, one after another, around the forms.")
def _let(expander: Expander, form: Cons, span: Span | None) -> Form:
    bindings = []
    for cell in _cells(expander, form.cdr.car, "bindings such as ((name value))"):
        try:
            name, value = _binding(expander, cell.car)
        except FAILURES as error:
            raise located(error, cell.car_span) from None
        bindings.append(Cons(name, expander.expand_each(value, span)))
    if form.car.name == "let" and len({binding.car for binding in bindings}) < len(bindings):
        raise LispError("`let` binds the same name twice; use let* or another name")
    _, declaration, body = _split_body(expander, form.cdr.cdr)
    return Cons(
        form.car, from_items([from_items(bindings), *declaration], expander.expand_each(body, span))
    )


def _cells(expander: Expander, form: Form, what: str) -> list[Cons]:
    if form is not None and type(form) is not Cons:
        raise LispError(f"expected a list of {what}, not {brief(form)}")
    expander.count(form)
    return list(expander.lisp.cells(form))


def _binding(expander: Expander, binding: Form) -> tuple[Symbol, Cons]:
    if type(binding) is not Cons:
        return variable_name(binding), Cons(None, None)
    if expander.count(binding) > 2:
        raise LispError(f"a binding is (name value), not {brief(binding)}")
    return variable_name(binding.car), binding.cdr or Cons(None, None)


def _split_body(
    expander: Expander, body: Form, documented: bool = False
) -> tuple[str, list[Form], Form]:
    """A body's documentation, its declaration of special variables if any, and its forms."""
    help, specials = "", []
    while body is not None:
        if documented and not help and type(body.car) is str and body.cdr is not None:
            help = body.car
        elif operator_of(body.car) == "declare":
            for clause in expander.lisp.items(body.car.cdr):
                if operator_of(clause) == "special":
                    specials += [variable_name(name) for name in expander.lisp.items(clause.cdr)]
        else:
            break
        body = body.cdr
    return help, [call("declare", call("special", *specials))] if specials else [], body


def _bindings(parameters: list[Parameter], sources: list[Form], owner: str) -> list[Form]:
    """The `let*` bindings that give each parameter its value, from an expression for its slot."""
    bindings = []
    for parameter, source in zip(parameters, sources, strict=True):
        if type(parameter.target) is Signature:
            bindings += _pattern_bindings(parameter.target, source, owner)
        else:
            bindings.append(from_items([parameter.target, source]))
    return bindings


def _slot_bindings(signature: Signature, slots: list[Form], owner: str) -> list[Form]:
    parameters, sources = [], []
    for index, (parameter, slot) in enumerate(zip(signature.slots, slots, strict=True)):
        is_given = index < signature.least or (signature.rest and index == signature.positional)
        supplied = call("%supplied", slot)
        parameters.append(parameter)
        sources.append(slot if is_given else call("if", supplied, slot, parameter.default))
        if parameter.supplied:
            parameters.append(Parameter(parameter.supplied))
            sources.append(supplied)
    defaults = [parameter.default for parameter in signature.auxiliary]
    return _bindings(parameters + signature.auxiliary, sources + defaults, owner)


def _pattern_bindings(
    signature: Signature, source: Form, owner: str, is_use: bool = False
) -> list[Form]:
    """Bindings that take apart the value of `source`, or the arguments of a macro's use."""
    whole, parts = Symbol("whole"), Symbol("parts")
    match = call("%match-use" if is_use else "%match", signature, whole, owner)
    slots = [call("%part", parts, index) for index in range(len(signature.slots))]
    return [
        from_items([whole, source]),
        from_items([parts, match]),
        *_bindings(signature.whole, [whole] * len(signature.whole), owner),
        *_slot_bindings(signature, slots, owner),
    ]


def _signature(expander: Expander, cell: Cons, destructuring: bool) -> Signature:
    try:
        return Signature(cell.car, destructuring)
    except FAILURES as error:
        raise located(error, cell.car_span) from None


def _function(
    expander: Expander, name: Symbol | None, rest: Cons, source: Cons, kind: Kind = "function"
) -> Cons:
    """The `%lambda` form for a lambda list and body, not yet expanded."""
    signature = _signature(expander, rest, kind == "macro")
    help, declaration, body = _split_body(expander, rest.cdr, documented=True)
    origin: Origin = "builtin" if expander.in_prelude else "user"
    header = Header(name.name if name else "lambda", signature, help, kind, origin, source)
    if name is not None:
        block = symbol(name.name[6:-1]) if name.name.startswith("(setf ") else name
        body = Cons(Cons(symbol("block"), Cons(block, body)), None)
    if kind == "macro":
        names = [Symbol("use")]
        bindings = _pattern_bindings(signature, names[0], header.name, is_use=True)
    elif signature.is_simple and not declaration:
        names, bindings = [parameter.target for parameter in signature.required], []
    else:
        names = [Symbol(parameter.target.name) for parameter in signature.slots]
        bindings = _slot_bindings(signature, names, header.name)
    if bindings or declaration:
        body = Cons(
            Cons(symbol("let*"), from_items([from_items(bindings), *declaration], body)), None
        )
    return Cons(symbol("%lambda"), Cons(header, Cons(from_items(names), body)))


@special("%lambda", "header names &body forms", "A function, whose slots have these names.")
def _core_lambda(expander: Expander, form: Cons, span: Span | None) -> Form:
    header, names, body = form.cdr.car, form.cdr.cdr.car, form.cdr.cdr.cdr
    if type(header) is not Header:
        raise LispError("`%lambda` is made by expansion, and cannot be written")
    return Cons(form.car, Cons(header, Cons(names, expander.expand_each(body, span))))


@special("lambda", "parameters &body forms", "A function with no name.")
def _lambda(expander: Expander, form: Cons, span: Span | None) -> Form:
    return expander.expand(_function(expander, None, form.cdr, form), span)


@special("function", "name", "The function with this name, also written #'name.")
def _function_named(expander: Expander, form: Cons, span: Span | None) -> Form:
    if operator_of(form.cdr.car) == "lambda":
        return expander.expand(form.cdr.car, span)
    return call("function", _operator_name(form.cdr))


def _operator_name(cell: Cons) -> Symbol:
    name = cell.car
    if operator_of(name) == "setf" and operator_of(name.cdr) and name.cdr.cdr is None:
        return symbol(f"(setf {name.cdr.car.name})")
    if type(name) is not Symbol or is_self_evaluating(name):
        raise LispError(f"expected a function's name, not {brief(name)}", cell.car_span)
    return name


def _new_operator_name(expander: Expander, cell: Cons) -> Symbol:
    name = _operator_name(cell)
    if expander.lisp.is_reserved(name) and not expander.in_prelude:
        message = f"`{name}` is built in, so it cannot be redefined; choose another name"
        raise LispError(message, cell.car_span)
    return name


@special("defun", "name parameters &body forms", "Define a function.")
@special("defmacro", "name parameters &body forms", "Define a macro: a function from code to code.")
def _define(expander: Expander, form: Cons, span: Span | None) -> Form:
    name = _new_operator_name(expander, form.cdr)
    kind: Kind = "macro" if form.car.name == "defmacro" else "function"
    function = _function(expander, name, form.cdr.cdr, form, kind)
    return call("%define", name, expander.expand(function, span))


@special("%define", "name function", "Give the name a global function or macro.")
def _core_define(expander: Expander, form: Cons, span: Span | None) -> Form:
    if operator_of(form.cdr.cdr.car) != "%lambda":
        raise LispError("`%define` is made by expansion, and cannot be written")
    name = _new_operator_name(expander, form.cdr)
    return call("%define", name, expander.expand(form.cdr.cdr.car, span))


def _local_functions(expander: Expander, form: Cons, kind: Kind) -> list[tuple[Symbol, Cons]]:
    functions = []
    for cell in _cells(expander, form.cdr.car, "definitions such as ((name (a b) form))"):
        definition = cell.car
        if type(definition) is not Cons or expander.count(definition) < 2:
            message = f"a definition is (name parameters form ...), not {brief(definition)}"
            raise LispError(message, cell.car_span)
        name, rest = _new_operator_name(expander, definition), definition.cdr
        is_core = operator_of(rest.car) == "%lambda"
        functions.append(
            (name, rest.car if is_core else _function(expander, name, rest, definition, kind))
        )
    return functions


def _enter_scope(expander: Expander, operators: list[tuple[Symbol, Function | None]]) -> None:
    for name, macro in operators:
        expander.local_operators[name].append(macro)


def _finish_scope(expander: Expander, form: Cons, span: Span | None, names: list[Symbol]) -> Form:
    _, declaration, body = _split_body(expander, form.cdr.cdr)
    if declaration:
        body = Cons(Cons(symbol("let"), from_items([None, *declaration], body)), None)
    body = expander.expand_each(body, span)
    for name in names:
        expander.local_operators[name].pop()
    return body


@special("flet", "definitions &body forms", "Define local functions around the forms.")
@special("labels", "definitions &body forms", "Define local functions that may call each other.")
def _flet(expander: Expander, form: Cons, span: Span | None) -> Form:
    functions = _local_functions(expander, form, "function")
    shadows: list[tuple[Symbol, Function | None]] = [(name, None) for name, _ in functions]
    if form.car.name == "labels":
        _enter_scope(expander, shadows)
    definitions = [from_items([name, expander.expand(code, span)]) for name, code in functions]
    if form.car.name == "flet":
        _enter_scope(expander, shadows)
    body = _finish_scope(expander, form, span, [name for name, _ in functions])
    return Cons(form.car, Cons(from_items(definitions), body))


@special("macrolet", "definitions &body forms", "Define local macros around the forms.")
def _macrolet(expander: Expander, form: Cons, span: Span | None) -> Form:
    macros = [
        (name, compile_core(expander.lisp, expander.expand(code, span), span).run(None))
        for name, code in _local_functions(expander, form, "macro")
    ]
    _enter_scope(expander, macros)
    return Cons(symbol("progn"), _finish_scope(expander, form, span, [name for name, _ in macros]))


@special(
    "destructuring-bind", "pattern list &body forms", "Bind a pattern's names to a list's parts."
)
def _destructuring_bind(expander: Expander, form: Cons, span: Span | None) -> Form:
    value = form.cdr.cdr
    source = Cons(symbol("progn"), Cons(value.car, None, None, value.car_span))
    bindings = _pattern_bindings(_signature(expander, form.cdr, True), source, form.car.name)
    return expander.expand(
        fill("(let* (@bindings) . $body)", bindings=bindings, body=value.cdr), span
    )
