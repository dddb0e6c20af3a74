"""Lisp on Lisp: symbols, evaluation, loading, and asking what a name means."""

import os
from pathlib import Path

from sexp_rgp.lisp import catalog, toplevel, tracing
from sexp_rgp.lisp.errors import LimitError, LispError, WrongType
from sexp_rgp.lisp.expander import macroexpand_1
from sexp_rgp.lisp.library.arguments import as_stream, as_string
from sexp_rgp.lisp.library.equality import equal
from sexp_rgp.lisp.library.format import printed, put
from sexp_rgp.lisp.library.registry import builtin, define
from sexp_rgp.lisp.library.strings import READING_WORK
from sexp_rgp.lisp.runtime import DEFAULT_WORK, Runtime
from sexp_rgp.lisp.signature import MISSING, is_self_evaluating, variable_name
from sexp_rgp.lisp.values import Function, Values, truth
from sexp_rgp.syntax.atoms import swap_case
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.reader import read_all

MAX_LOAD_DEPTH = 32

define("symbol-name", "symbol", "The symbol's name, in upper case.", as_string)
define("make-symbol", "string", "A new symbol.", lambda lisp, name: Symbol(swap_case(name)))


@builtin("intern", "string &optional package", "The symbol of this name; a keyword, in :keyword.")
def _intern(lisp: Runtime, text: str, package: Form) -> Form:
    if package is not None and as_string(lisp, package) != "KEYWORD":
        raise WrongType(package, "no package or :keyword")
    lisp.spend(20)
    name = swap_case(text) if package is None else ":" + swap_case(text)
    return None if name == "nil" else symbol(name)


@builtin("gensym", '&optional (prefix "G")', "A new symbol, for a macro's own variables.")
def _gensym(lisp: Runtime, prefix: Form) -> Symbol:
    if type(prefix) is int:
        return Symbol(f"g{printed(lisp, prefix)}")
    lisp.gensym_count += 1
    return Symbol(f"{swap_case(as_string(lisp, prefix))}{lisp.gensym_count}")


@builtin("boundp", "symbol", "Whether the symbol has a global or dynamic value.")
def _boundp(lisp: Runtime, name: Form) -> Form:
    return truth(is_self_evaluating(name) or lisp.variable(name).is_bound)


@builtin("symbol-value", "symbol", "The symbol's global or dynamic value.")
def _symbol_value(lisp: Runtime, name: Form) -> Form:
    return name if is_self_evaluating(name) else lisp.value_of(lisp.variable(name))


@builtin("set", "symbol value", "Set the symbol's global or dynamic value.")
def _set(lisp: Runtime, name: Form, value: Form) -> Form:
    variable = lisp.variable(variable_name(name))
    variable.check_assignable()
    variable.value = value
    return value


define("(setf symbol-value)", "value symbol", "Set a value.", lambda lisp, v, s: _set(lisp, s, v))


@builtin("makunbound", "symbol", "Take away the symbol's value.")
def _makunbound(lisp: Runtime, name: Form) -> Form:
    _set(lisp, name, MISSING)
    return name


@builtin("%defconstant", "symbol value source help", "Define a constant.")
def _defconstant(lisp: Runtime, name: Form, value: Form, source: Form, help: Form) -> Form:
    variable = lisp.variable(variable_name(name))
    if not (variable.is_constant and equal(lisp, variable.value, value)):
        _set(lisp, name, value)
        variable.is_constant, variable.source = True, source
        variable.help = help if type(help) is str else ""
    return name


@builtin("fboundp", "symbol", "Whether the symbol names a function, macro or special form.")
def _fboundp(lisp: Runtime, name: Form) -> Form:
    return truth(name is not None and lisp.operator(name).function)


define("symbol-function, fdefinition", "symbol", "The symbol's global function.", Runtime.function)


@builtin("(setf symbol-function), (setf fdefinition)", "function symbol", "Set a global function.")
def _set_symbol_function(lisp: Runtime, function: Function | None, name: Form) -> Form:
    if lisp.is_reserved(name) or is_self_evaluating(name):
        raise LispError(f"`{brief(name)}` is built in, so it cannot be redefined")
    tracing.define(lisp, name, function)
    return function


@builtin("fmakunbound", "symbol", "Take away the symbol's function or macro.")
def _fmakunbound(lisp: Runtime, name: Form) -> Form:
    _set_symbol_function(lisp, None, name)
    return name


define(
    "eval",
    "form",
    "Evaluate the form, outside any local scope.",
    lambda lisp, form: toplevel.evaluate(lisp, form, None),
)
define(
    "%evaluate",
    "cons",
    "Evaluate a part of a top-level progn.",
    lambda lisp, cell: toplevel.evaluate(lisp, cell.car, cell.car_span),
)


@builtin("macroexpand-1", "form", "The form after one step of expansion, and whether it changed.")
def _macroexpand_1(lisp: Runtime, form: Form) -> Values:
    expansion, changed = macroexpand_1(lisp, form)
    return Values([expansion, truth(changed)])


@builtin("macroexpand", "form", "The form expanded until it is not a macro's use.")
def _macroexpand(lisp: Runtime, form: Form) -> Values:
    with lisp.limit(DEFAULT_WORK):
        form, ever_changed = macroexpand_1(lisp, form)
        changed = ever_changed
        while changed:
            form, changed = macroexpand_1(lisp, form)
    return Values([form, truth(ever_changed)])


@builtin("load", "string", "Evaluate a file, found relative to the file that names it.")
def _load(lisp: Runtime, name: str) -> Form:
    if lisp.load_depth >= MAX_LOAD_DEPTH:
        raise LimitError(f"loads are nested over {MAX_LOAD_DEPTH} deep; does a file load itself?")
    path = (Path(lisp.source.name).parent if lisp.source else Path()) / name
    # A pipe or a device might never end.
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a very long name)
        raise LispError(f"cannot load {brief(str(path), 200)}: there is no such file")
    source = read_source(path.absolute() if str(path) == "-" else path)
    lisp.spend(2000 + READING_WORK * len(source.text) // 2)
    lisp.load_depth += 1
    try:
        toplevel.load(lisp, read_all(source))
    finally:
        lisp.load_depth -= 1
    return T


@builtin("%trace", "list", "Trace the functions with these names.")
def _trace(lisp: Runtime, names: Form) -> Form:
    for name in lisp.items(names):
        if type(name) is not Symbol:
            raise WrongType(name, "a function's name")
        tracing.trace(lisp, name)
    return names or lisp.make_list(list(lisp.traced))


@builtin("%untrace", "list", "Stop tracing the functions with these names, or all.")
def _untrace(lisp: Runtime, names: Form) -> Form:
    for name in lisp.items(names) or list(lisp.traced):
        if type(name) is Symbol:
            tracing.untrace(lisp, name)
    return T


def _definitions(lisp: Runtime, subject: Form) -> list[catalog.Definition]:
    name = symbol(subject.header.name) if type(subject) is Function else subject
    return catalog.look_up(lisp, name) if type(name) is Symbol else []


@builtin("documentation", "name &optional kind", "The help for a 'function or 'variable, or nil.")
def _documentation(lisp: Runtime, subject: Form, kind: Form) -> Form:
    wants_variable = kind is symbol("variable")
    for definition in _definitions(lisp, subject):
        if kind is None or (definition.kind == "variable") == wants_variable:
            return definition.help or None
    return None


@builtin("describe", "value", "Print what a name means, or what a value is.")
def _describe(lisp: Runtime, subject: Form) -> Values:
    lines = []
    for definition in _definitions(lisp, subject):
        lines.append(f"{definition.usage} is a {definition.kind}.")
        lines += [f"  {line.strip()}" for line in definition.help.splitlines()]
        if definition.kind == "variable" and _boundp(lisp, subject):
            lines.append(f"  Its value is {brief(_symbol_value(lisp, subject))}.")
        if type(definition.source) is Cons and definition.source.span:
            lines.append(f"  Defined at {definition.source.span}.")
    if not lines and type(subject) is Symbol and not is_self_evaluating(subject):
        hint = lisp.suggest(subject.name, lisp.operator_names())
        lines.append(f"{brief(subject)} is a symbol with no definition{hint or '.'}")
    elif not lines:
        kind = lisp.invoke(lisp.function(symbol("type-of")), [subject])
        lines.append(f"{printed(lisp, subject)} is of type {kind}.")
    return _show(lisp, lines)


@builtin("apropos", "string", "Print each name that contains this text, with its help.")
def _apropos(lisp: Runtime, text: str) -> Values:
    found = [each for each in catalog.all_definitions(lisp) if text.lower() in each.name]
    # A host may offer each of its names a second time, with a prefix.
    found = [each for each in found if ":" in text or each.origin != "host" or ":" not in each.name]
    width = max((len(each.name) for each in found), default=0)
    lines = [f"{each.name:{width}}  {each.help or each.usage}".splitlines()[0] for each in found]
    return _show(lisp, lines or [f"No name contains {brief(text.lower())}."])


def _show(lisp: Runtime, lines: list[str]) -> Values:
    stream = as_stream(lisp, None)
    put(lisp, stream, stream.fresh_line() + "".join(f"{line}\n" for line in lines))
    return Values([])
