"""How the expansion pass checks each special form of control, and what core form it leaves."""

from collections.abc import Callable

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.expander import Expander, FormRule, SpecialForm, Watched
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import variable_name
from sexp_rgp.lisp.values import Header
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, operator_of, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.source import Span

SPECIAL_FORMS: dict[Symbol, SpecialForm] = {}


def special(name: str, parameters: str, help: str) -> Callable[[FormRule], FormRule]:
    def register(rule: FormRule) -> FormRule:
        header = Header(name, parameters, help, "special form")
        SPECIAL_FORMS[symbol(name)] = SpecialForm(header, rule)
        return rule

    return register


@special("quote", "form", "The form itself, not evaluated.")
def _quote(expander: Expander, form: Cons, span: Span | None) -> Form:
    return Cons(form.car, form.cdr)


@special("quasiquote", "template", "Backquote: the template, with values put in at , and ,@.")
def _quasiquote(expander: Expander, form: Cons, span: Span | None) -> Form:
    return expander.expand(_backquoted(expander.lisp, form.cdr.car), span)


@special("if", "test then &optional else", "Evaluate THEN unless TEST is nil, otherwise ELSE.")
@special("and", "&rest forms", "Evaluate forms until one is nil; the last value.")
@special("or", "&rest forms", "Evaluate forms until one is not nil; that value.")
@special("multiple-value-list", "form", "A list of all the values of the form.")
@special("%while", "test &body forms", "Repeat the forms until the test is nil.")
def _expressions(expander: Expander, form: Cons, span: Span | None) -> Form:
    return Cons(form.car, expander.expand_each(form.cdr, span))


@special("progn", "&body forms", "Evaluate the forms in order; the last one's values.")
def _progn(expander: Expander, form: Cons, span: Span | None) -> Form:
    if form is not expander.top_level:
        return _expressions(expander, form, span)
    # At top level, each form is expanded only after the one before has made its definitions.
    steps = [
        call("%evaluate", call("quote", Cons(cell.car, None, None, cell.car_span or span)))
        for cell in expander.lisp.cells(form.cdr)
    ]
    return Cons(form.car, from_items(steps))


@special("%select", "pick &rest options", "Evaluate the one option whose index PICK gives.")
def _select(expander: Expander, form: Cons, span: Span | None) -> Form:
    if not callable(form.cdr.car):
        raise LispError("`%select` is made by expansion, and cannot be written")
    return Cons(form.car, Cons(form.cdr.car, expander.expand_each(form.cdr.cdr, span)))


@special("%watch", "source form", "Report the form to the watcher.")
def _watch(expander: Expander, form: Cons, span: Span | None) -> Form:
    if type(form.cdr.car) is not Watched:
        raise LispError("`%watch` is made by expansion, and cannot be written")
    return Cons(form.car, form.cdr)


@special("the", "type form", "The form's value; the type is not checked.")
def _the(expander: Expander, form: Cons, span: Span | None) -> Form:
    return expander.expand_each(form.cdr.cdr, span).car


@special("declare", "&rest declarations", "Begin a body; all but `special` are ignored.")
def _declare(expander: Expander, form: Cons, span: Span | None) -> Form:
    raise LispError("`declare` can stand only at the start of a body that binds variables")


@special("setq", "&rest pairs", "Set each variable to the value that follows it.")
def _setq(expander: Expander, form: Cons, span: Span | None) -> Form:
    cells = list(expander.lisp.cells(form.cdr))
    if len(cells) % 2:
        raise LispError(f"`setq` needs a value after {brief(cells[-1].car)}")
    steps = []
    for name, value in zip(cells[::2], cells[1::2], strict=True):
        target = variable_name(name.car)
        core = expander.expand_each(Cons(value.car, None, None, value.car_span), span)
        steps.append(Cons(form.car, Cons(target, core), span))
    return steps[0] if len(steps) == 1 else Cons(symbol("progn"), from_items(steps))


@special("defvar", "name &optional value help", "Define a dynamic variable; set it if it is unset.")
@special("defparameter", "name value &optional help", "Define a dynamic variable, and set it.")
def _defvar(expander: Expander, form: Cons, span: Span | None) -> Form:
    name, rest = variable_name(form.cdr.car), form.cdr.cdr
    if rest is not None and rest.cdr is not None and type(rest.cdr.car) is not str:
        raise LispError(f"`{form.car}` takes one value; only a string of help may follow it")
    value = rest and Cons(rest.car, None, None, rest.car_span)
    return Cons(symbol("%defvar"), Cons(name, Cons(form, expander.expand_each(value, span))))


@special("%defvar", "name source &optional value", "Carry out the definition that SOURCE is.")
def _core_defvar(expander: Expander, form: Cons, span: Span | None) -> Form:
    name, source = variable_name(form.cdr.car), form.cdr.cdr.car
    if type(source) is not Cons:
        raise LispError("`%defvar` is made by expansion, and cannot be written")
    expander.count(source)
    return Cons(form.car, Cons(name, Cons(source, expander.expand_each(form.cdr.cdr.cdr, span))))


@special("block", "name &body forms", "Evaluate the forms, until a `return-from` this name.")
def _block(expander: Expander, form: Cons, span: Span | None) -> Form:
    name = _block_name(form)
    expander.blocks_used[name].append(False)
    body = expander.expand_each(form.cdr.cdr, span)
    if expander.blocks_used[name].pop():
        return Cons(form.car, Cons(name, body))
    is_one_list = body is not None and body.cdr is None and type(body.car) is Cons
    return body.car if is_one_list else Cons(symbol("progn"), body)


@special("return-from", "name &optional value", "Leave the enclosing block of this name.")
def _return_from(expander: Expander, form: Cons, span: Span | None) -> Form:
    name = _block_name(form)
    if not expander.blocks_used[name]:
        missing = "a loop or a block named nil" if name is None else f"a block named `{name}`"
        raise LispError(f"there is nothing to return from: this is not inside {missing}")
    expander.blocks_used[name][-1] = True
    return Cons(form.car, Cons(name, expander.expand_each(form.cdr.cdr, span)))


def _block_name(form: Cons) -> Form:
    name = form.cdr.car
    if name is not None and type(name) is not Symbol:
        raise LispError(f"a block's name must be a symbol, not {brief(name)}", form.cdr.car_span)
    return name


def _marker(form: Form) -> str | None:
    """The name of the backquote or comma that the form is, if it is one."""
    name = operator_of(form)
    is_marker = name in ("quasiquote", "unquote", "unquote-splicing")
    return name if is_marker and type(form.cdr) is Cons and form.cdr.cdr is None else None


def _backquoted(lisp: Runtime, template: Form) -> Form:
    """Code that makes a new copy of the template each time. Inner backquotes go first."""
    marker = _marker(template)
    if marker == "unquote":
        return template.cdr.car
    if marker == "unquote-splicing":
        raise LispError(",@ must stand among the elements of a list", template.span)
    if marker == "quasiquote":
        return _backquoted(lisp, _backquoted(lisp, template.cdr.car))
    if type(template) is list:
        return call(
            "coerce", _backquoted(lisp, from_items(template)), call("quote", symbol("vector"))
        )
    if type(template) is not Cons:
        return call("quote", template) if type(template) is Symbol else template
    return _backquoted_list(lisp, template)


def _backquoted_list(lisp: Runtime, template: Cons) -> Form:
    segments: list[Form] = []
    run: list[Form] = []
    tail = None
    for cell in lisp.cells(template, dotted=True):
        lisp.spend(30)
        if _marker(cell):
            break
        tail = cell.cdr
        if _marker(cell.car) == "unquote-splicing":
            if run:
                segments.append(call("list", *run))
            segments.append(cell.car.cdr.car)
            run = []
        else:
            run.append(_backquoted(lisp, cell.car))
    if run:
        segments.append(call("list", *run))
    if tail is not None:
        segments.append(_backquoted(lisp, tail))
    return segments[0] if run and len(segments) == 1 else call("append", *segments)
