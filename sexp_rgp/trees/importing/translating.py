"""From a tool's trees to Lisp forms with the same values.

Python and C take a number for a test and a test for a number, and Lisp does neither, so each form
goes with its type.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.operators import BY_NAME, Family, Type
from sexp_rgp.syntax.atoms import parse_atom, spell_atom, swap_case
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, call, from_items, symbol
from sexp_rgp.syntax.reader import read
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.importing import Tool
from sexp_rgp.trees.importing.fitting import plain_name
from sexp_rgp.trees.importing.parsing import NUMBER, Equation, Tree
from sexp_rgp.trees.importing.primitives import DEFINITIONS, OPERATORS, TITLES, Definition

MAX_NODES = 1_000_000  # with each named term written out wherever it is used

_MODULE = re.compile(r"^(?:np|numpy|math)\.")
_NUMPY_SCALAR = re.compile(r"np\.(?:float|int)\d+")  # as numpy prints a constant
_TRUTHS = {"True": T, "true": T, "np.True_": T, "False": None, "false": None, "np.False_": None}
_DENIALS = {"nand": "and", "nor": "or"}
_COUNTS = {"neg": 1, "negative": 1, "sub": 2, "subtract": 2, "truediv": 2, "divide": 2}


class Typed(NamedTuple):
    form: Form
    type: Type | None = Type.NUMBER  # None: it comes from an unknown primitive

    def as_number(self) -> Form:
        if self.type != Type.TEST:
            return self.form
        return call("if", self.form, 1, 0) if type(self.form) is Cons else int(self.form is T)

    def as_test(self) -> Form:
        return call("/=", self.form, 0) if self.type == Type.NUMBER else self.form


class Translator:
    def __init__(self, tool: Tool, equations: Sequence[Equation], actions: Sequence[str]) -> None:
        self.tool, self.lisp = tool, Interpreter()
        self.terms = {one.name: one for one in equations if one.name}
        self.actions = {plain_name(name): name for name in actions}
        self.definitions: dict[str, Form] = {}
        self.notes: dict[str, None] = {}
        self.spellings: dict[str, str] = {}  # by the name as Lisp prints it
        self.variables: dict[str, Symbol] = {}
        self.functions: dict[str, Symbol] = {}
        self.active: set[str] = set()
        self.nodes = 0

    def translate(self, tree: Tree, arguments: Mapping[str, Typed]) -> Typed:
        self.nodes += 1
        if self.nodes > MAX_NODES:
            message = f"written out, this would be over the limit of {MAX_NODES:,} nodes"
            raise RgpError(message, tree.span)
        name, args = tree.name, tree.args
        if args is None and name in arguments:
            return arguments[name]
        if name in self.terms and (args is None) == (self.terms[name].parameters is None):
            return self._term(tree, [self.translate(arg, arguments) for arg in args or ()])
        if args is None:
            return self._leaf(tree)
        if name == "<feature>":
            return Typed(self._variable(args[0].name))
        if name == "<class>":
            return self._class(args[0])
        return self._call(tree, [self.translate(arg, arguments) for arg in args])

    def _term(self, use: Tree, values: list[Typed]) -> Typed:
        tree, name, parameters = self.terms[use.name]
        if name in self.active:
            raise RgpError(f"`{name}` is defined in terms of itself", use.span)
        _check_count(use, len(parameters or ()), len(parameters or ()))
        self.active.add(name)
        value = self.translate(tree, dict(zip(parameters or (), values, strict=True)))
        self.active.remove(name)
        if parameters is not None or type(value.form) not in (int, float):
            return value
        constant = self._variable(f"*{name}*")
        self.definitions[constant.name] = call("defparameter", constant, value.form)
        return Typed(constant)

    def _leaf(self, tree: Tree) -> Typed:
        name = tree.name
        if NUMBER.fullmatch(name):
            try:
                return Typed(parse_atom(name + "0" if name.endswith(".") else name))
            except RgpError as error:
                raise RgpError(error.message, tree.span) from None
        if name.lower().lstrip("-") in ("inf", "infinity", "nan"):
            raise RgpError(f"`{name}` is not a finite number, as all of ours are", tree.span)
        if name in _TRUTHS:
            return Typed(_TRUTHS[name], Type.TEST)
        if _MODULE.sub("", name) == "pi":
            return Typed(symbol("pi"))
        if name != "e" and _MODULE.sub("", name) == "e":
            return Typed(math.e)
        if plain_name(name) in self.actions:
            return Typed(call(self.actions[plain_name(name)]), Type.ACTION)
        return Typed(self._variable(name))

    def _class(self, label: Tree) -> Typed:
        """A class with a name is an action of that name."""
        if NUMBER.fullmatch(label.name) or label.name in _TRUTHS:
            number = self._leaf(label).as_number()
            return Typed(int(number) if number == int(number) else number)
        action = self.actions.get(plain_name(label.name))
        return Typed(
            call(action) if action else Cons(self._function(label.name), None), Type.ACTION
        )

    def _call(self, tree: Tree, values: list[Typed]) -> Typed:
        key = _MODULE.sub("", tree.name).lower()
        if tree.name == "<outputs>":
            return Typed(call("act", *(value.form for value in values)), Type.ACTION)
        if _NUMPY_SCALAR.fullmatch(tree.name) and len(values) == 1:
            return values[0]
        if not values and plain_name(key) in self.actions:
            return self._leaf(tree)
        if definition := DEFINITIONS[self.tool].get(key):
            count = len(definition.parameters.split())
            _check_count(tree, count, count)
            name = self._defined(_MODULE.sub("", tree.name), definition)
            return Typed(Cons(name, from_items(value.as_number() for value in values)))
        if self.tool == "infix" and key in ("+", "-") and not values[1:]:
            number = values[0].as_number()
            if key == "+" or type(number) in (int, float):
                return Typed(number if key == "+" else -number)
        if key in _DENIALS:
            return Typed(call("not", _operation(_DENIALS[key], values).form), Type.TEST)
        if key in ("xor", "logical_xor"):
            _check_count(tree, 2, 2)
            return _operation("/=", [Typed(value.as_test(), Type.TEST) for value in values])
        if operator := "mod" if key == "%" else OPERATORS.get(key):
            entry = BY_NAME[operator]
            count = 3 if operator == "if" else _COUNTS.get(key, 0)
            _check_count(tree, count or max(entry.least, 1), count or entry.most)
            return _operation(operator, values)
        name = self._function(tree.name)
        advice = f"to run it, add a (defun {self._spelled(name)} ...)"
        self.notes[f"`{tree.name}` is unknown, and stays as it is; {advice}"] = None
        return Typed(Cons(name, from_items(value.form for value in values)), None)

    def _defined(self, written: str, definition: Definition) -> Symbol:
        parameters, help, body, own_name, is_assumed = definition
        name = self._function(own_name or written)
        if name.name not in self.definitions:
            self.definitions[name.name] = call(
                "defun", name, read(f"({parameters})"), help, read(body)
            )
        if own_name:
            self.notes[f"`{written}` is protected, unlike Lisp's, so it is called `{name}`"] = None
        if is_assumed:
            self.notes[
                f"{TITLES[self.tool]} leaves `{written}` to its users; check that its definition"
                " here is yours"
            ] = None
        return name

    def _variable(self, written: str) -> Symbol:
        return self.variables.get(written) or self._new_name(written, self.variables)

    def _function(self, written: str) -> Symbol:
        return self.functions.get(written) or self._new_name(written, self.functions)

    def _new_name(self, written: str, known: dict[str, Symbol]) -> Symbol:
        """Lisp ignores case, and has names of its own, so a namesake gains underscores."""
        spelled = written
        while True:
            is_plain = not spell_atom(symbol(spelled.lower())).startswith(("|", ":"))
            name = symbol(spelled.lower() if is_plain else swap_case(spelled.replace(":", "_", 1)))
            kinds = {entry.kind == "variable" for entry in self.lisp.look_up(name.name)}
            is_lisps = (known is self.variables) in kinds or name.name in ("t", "nil")
            if not is_lisps and name not in known.values():
                break
            spelled += "_"
        if spelled != written:
            self.notes[f"`{written}` is called `{spelled}`, since Lisp would confuse it"] = None
        if is_plain:
            self.spellings[name.name] = spelled
        known[written] = name
        return name

    def _spelled(self, name: Symbol) -> str:
        return self.spellings.get(name.name) or spell_atom(name)


def _operation(operator: str, values: list[Typed]) -> Typed:
    entry = BY_NAME[operator]
    if entry.family is Family.LOGIC:
        return Typed(call(operator, *(value.as_test() for value in values)), Type.TEST)
    if entry.family is Family.BRANCH:
        test, *branches = values
        is_alike = branches[0].type == branches[1].type
        forms = [branch.form if is_alike else branch.as_number() for branch in branches]
        return Typed(
            call("if", test.as_test(), *forms), branches[0].type if is_alike else Type.NUMBER
        )
    return Typed(call(operator, *(value.as_number() for value in values)), entry.result)


def _check_count(tree: Tree, least: int, most: float) -> None:
    count = len(tree.args or ())
    if not least <= count <= most:
        bound = "" if least == most else "at least " if count < least else "at most "
        wanted = counted(least if count < least else int(most), "argument")
        raise RgpError(f"`{tree.name}` takes {bound}{wanted}, not {count}", tree.span)
