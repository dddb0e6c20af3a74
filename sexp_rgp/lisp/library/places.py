"""`setf`, and the macros that read a place and write it back, evaluating its parts once.

A call such as (nth i list) is a place when there is a function named (setf nth).
"""

from collections.abc import Callable
from typing import NamedTuple

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.expander import fill, macroexpand_1
from sexp_rgp.lisp.library.registry import macro
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import variable_name
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, operator_of, symbol
from sexp_rgp.syntax.printer import brief


class _Place(NamedTuple):
    """Within `bindings`, `read` is the place's value and `store(form)` sets it to the form's."""

    bindings: list[Form]
    read: Form
    store: Callable[[Form], Form]
    takes_values: bool = False  # all of a form's, and not only the first


def _binding(form: Form) -> Form:
    """A `let*` binding of a new name, which is its car."""
    return from_items([Symbol("value"), form])


def _within(bindings: list[Form], *forms: Form) -> Form:
    if not bindings:
        return forms[0] if len(forms) == 1 else call("progn", *forms)
    return call("let*", from_items(bindings), *forms)


def _place(lisp: Runtime, form: Form) -> _Place:
    lisp.spend(100)
    if type(form) is Symbol or form is None:
        return _Place([], variable_name(form), lambda value: call("setq", form, value))
    name = operator_of(form)
    if name is None:
        raise LispError(f"{brief(form)} is not a place: expected a variable or such as (car x)")
    arguments = lisp.items(form.cdr)
    if name == "getf" and len(arguments) in (2, 3):
        return _property_place(_place(lisp, arguments[0]), list(map(_binding, arguments[1:])))
    if name == "values":
        return _values_place([_place(lisp, each) for each in arguments])
    expansion, is_macro = macroexpand_1(lisp, form)
    if is_macro:
        return _place(lisp, expansion)
    bindings = [_binding(argument) for argument in arguments]
    names = from_items(binding.car for binding in bindings)
    setter = symbol(f"(setf {name})")
    return _Place(bindings, Cons(form.car, names), lambda value: Cons(setter, Cons(value, names)))


def _property_place(plist: _Place, bindings: list[Form]) -> _Place:
    def store(value: Form) -> Form:
        new = _binding(value)
        changed = call("%putf", plist.read, bindings[0].car, new.car)
        return _within([new], plist.store(changed), new.car)

    read = call("getf", plist.read, *(binding.car for binding in bindings))
    return _Place(plist.bindings + bindings, read, store)


def _values_place(places: list[_Place]) -> _Place:
    def store(value: Form) -> Form:
        names = [Symbol("value") for _ in places]
        stores = [place.store(name) for place, name in zip(places, names, strict=True)]
        template = "(multiple-value-bind (@names) $value (values @stores))"
        return fill(template, names=names, value=value, stores=stores)

    read = call("values", *(place.read for place in places))
    return _Place(_bindings_of(places), read, store, takes_values=True)


def _bindings_of(places: list[_Place]) -> list[Form]:
    return [binding for place in places for binding in place.bindings]


def _held(place: _Place, value: Form) -> tuple[Form, Form]:
    """A binding that keeps a value until the place can take it, and the form that gives it back."""
    if place.takes_values:
        binding = _binding(call("multiple-value-list", value))
        return binding, call("values-list", binding.car)
    binding = _binding(value)
    return binding, binding.car


def _assignments(lisp: Runtime, pairs: list[Form]) -> list[tuple[_Place, Form]]:
    if len(pairs) % 2:
        raise LispError(f"a value must follow the place {brief(pairs[-1])}")
    return [
        (_place(lisp, form), value) for form, value in zip(pairs[::2], pairs[1::2], strict=True)
    ]


@macro("setf", "&rest pairs", "Set each place, such as x or (car x), to the value that follows it.")
def _setf(lisp: Runtime, pairs: list[Form]) -> Form:
    steps = [
        _within(place.bindings, place.store(value)) for place, value in _assignments(lisp, pairs)
    ]
    return _within([], *steps)


@macro("psetf, psetq", "&rest pairs", "As setf, but every value is found before any is stored.")
def _psetf(lisp: Runtime, pairs: list[Form]) -> Form:
    bindings, stores = [], []
    for place, value in _assignments(lisp, pairs):
        binding, new = _held(place, value)
        bindings += [*place.bindings, binding]
        stores.append(place.store(new))
    return _within(bindings, *stores, None)


@macro("incf", "place &optional (amount 1)", "Add to the number in the place.")
def _incf(lisp: Runtime, form: Form, amount: Form) -> Form:
    place = _place(lisp, form)
    return _within(place.bindings, place.store(call("+", amount, place.read)))


@macro("decf", "place &optional (amount 1)", "Subtract from the number in the place.")
def _decf(lisp: Runtime, form: Form, amount: Form) -> Form:
    place = _place(lisp, form)
    if type(amount) is not Cons:
        return _within(place.bindings, place.store(call("-", place.read, amount)))
    # The amount must be evaluated before the place is read.
    new = _binding(amount)
    return _within([*place.bindings, new], place.store(call("-", place.read, new.car)))


@macro(
    "remf", "place indicator", "Remove a property from the list in the place; whether it was there."
)
def _remf(lisp: Runtime, form: Form, indicator: Form) -> Form:
    place = _place(lisp, form)
    key, old = _binding(indicator), _binding(place.read)
    shortened = call("length", place.store(call("%without-property", old.car, key.car)))
    return _within([*place.bindings, key, old], call("<", shortened, call("length", old.car)))


def _prepend(place: _Place, operator: str, item: Form, options: list[Form]) -> Form:
    if not place.bindings:
        return place.store(call(operator, item, place.read, *options))
    new = _binding(item)
    return _within(
        [new, *place.bindings], place.store(call(operator, new.car, place.read, *options))
    )


@macro("push", "item place", "Put the item at the front of the list in the place.")
def _push(lisp: Runtime, item: Form, form: Form) -> Form:
    return _prepend(_place(lisp, form), "cons", item, [])


@macro(
    "pushnew",
    "item place &rest options",
    "As push, unless the item is there; takes :test and :key.",
)
def _pushnew(lisp: Runtime, item: Form, form: Form, options: list[Form]) -> Form:
    return _prepend(_place(lisp, form), "adjoin", item, options)


@macro("pop", "place", "Take the first element from the list in the place.")
def _pop(lisp: Runtime, form: Form) -> Form:
    place = _place(lisp, form)
    first = _binding(call("car", place.read))
    return _within([*place.bindings, first], place.store(call("cdr", place.read)), first.car)


def _assigned_at_once(places: list[_Place], values: list[Form]) -> tuple[list[Form], list[Form]]:
    """Bindings that find every value, and the forms that then store each in its place."""
    held = [_held(place, value) for place, value in zip(places, values, strict=True)]
    stores = [place.store(new) for place, (_, new) in zip(places, held, strict=True)]
    return [binding for binding, _ in held], stores


@macro("rotatef", "place &rest places", "Move each place's value to the one before; swap two.")
def _rotatef(lisp: Runtime, first: Form, others: list[Form]) -> Form:
    places = [_place(lisp, form) for form in [first, *others]]
    bindings, stores = _assigned_at_once(places, [place.read for place in [*places[1:], places[0]]])
    return _within([*_bindings_of(places), *bindings], *stores, None)


@macro(
    "shiftf",
    "place value &rest more",
    "Move each value to the place before; the first's old value.",
)
def _shiftf(lisp: Runtime, first: Form, second: Form, others: list[Form]) -> Form:
    *forms, value = first, second, *others
    places = [_place(lisp, form) for form in forms]
    kept, oldest = _held(places[0], places[0].read)
    bindings, stores = _assigned_at_once(places, [*(place.read for place in places[1:]), value])
    return _within([*_bindings_of(places), kept, *bindings], *stores, oldest)
