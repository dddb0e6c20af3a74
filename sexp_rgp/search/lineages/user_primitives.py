"""The user's own functions as primitives, and trees that use them as arrays and forms."""

from __future__ import annotations

from dataclasses import replace
from io import StringIO
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.genome import MAX_NODES, NODE, Genome
from sexp_rgp.engine.translation import from_genome, to_genome
from sexp_rgp.ir.doubles import in_doubles
from sexp_rgp.ir.inlining import inline, learns
from sexp_rgp.ir.lowering import lower_function
from sexp_rgp.ir.tree import NO_SLOT, Binding, Node, UserFunction
from sexp_rgp.ir.validation import validated
from sexp_rgp.operators import Family, Type
from sexp_rgp.search.lineages.memory import MemoryTerms
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, operator_of
from sexp_rgp.worlds.world import World

MAX_PARAMETERS = 4
MAX_BODY_NODES = 200
_STATE = frozenset([op.STATE, op.SET_STATE])


class UserPrimitive(NamedTuple):
    function: UserFunction  # its body is a valid plain tree, with no numbers to tune
    result: Type


class Flat(NamedTuple):
    genome: Genome
    slots: NDArray[np.int64]  # for each node, the tuned constant that gives its value, or NO_SLOT


class UserPrimitives:
    def __init__(self, world: World, vocabulary: Program | None) -> None:
        self.world, self.memory = world, MemoryTerms(world)
        self.definitions: tuple[Form, ...] = ()
        self.members: list[UserPrimitive] = []
        if vocabulary is not None:
            count = _count_definitions(vocabulary, world)
            self.definitions = _library(vocabulary, count).definitions
            _check_names(self.definitions, world)
            functions = [form for form in self.definitions if operator_of(form) == "defun"]
            self.members = [
                _primitive(form, _library(vocabulary, count), world) for form in functions
            ]
            if not self.members:
                raise RgpError("a vocabulary needs at least one `defun`", vocabulary.span)

    def expanded(self, tree: Node) -> Node:
        """The tree with the user's primitives written out."""
        has_calls = self.members and any(part.code == op.CALL for part in tree.parts())
        return inline(tree, self.world, keep_failures=True) if has_calls else tree

    def flatten(self, tree: Node) -> Flat:
        return self.flatten_plain(self.expanded(self.memory.bound(tree)))

    def flatten_plain(self, plain: Node) -> Flat:
        """The array that the engine runs. Running needs no types or depths, so it has none."""
        rows: list[tuple[int, int, int, int, int, float]] = []
        slots: list[int] = []
        places: dict[Binding, int] = {}

        def emit(node: Node) -> None:
            row, value = len(rows), node.value
            if node.code == op.LET:
                places[value], value = row, 0.0
            elif node.code == op.VARIABLE:
                value = places.get(value, 0)
            rows.append((node.code, 0, 0, 0, 1, value))
            slots.append(node.slot)
            if node.args:
                for arg in node.args:
                    emit(arg)
                rows[row] = (node.code, 0, len(node.args), 0, len(rows) - row, value)

        emit(plain)
        if len(rows) > MAX_NODES:
            message = f"with the vocabulary written out, a tree passed the limit of {MAX_NODES:,}"
            raise RgpError(f"{message} nodes; use smaller functions, or lower `max_tests`")
        if not _STATE.isdisjoint([row[0] for row in rows]):
            genome = to_genome(plain)  # which begins with any state variables
            return Flat(genome, np.array([NO_SLOT] * (len(genome) - len(slots)) + slots))
        return Flat(np.array(rows, NODE), np.array(slots))

    def back_coded(self, tree: Node, genome: Genome) -> Node:
        """The tree with what was learned, given its array as the engine back-coded it."""
        plain = self.flatten(tree).genome
        calls = [part.value for part in tree.parts() if part.code == op.CALL]
        # Calls of one function would share its qstates, and leave no place to write to.
        shares = learns(self.expanded(tree)) and any(f.body.effects.chooses for f in calls)
        if shares or len(plain) != genome[0]["size"]:
            return from_genome(genome)
        learned = genome[: len(plain)][plain["op"] == op.PICKMOVE]
        paths = [path for path, node in tree.walk() if node.code == op.PICKMOVE]
        for path, leaf in zip(paths, learned, strict=True):
            tree = tree.put(path, from_genome(leaf.reshape(1)))
        return tree

    def count_nodes(self, tree: Node) -> int:
        return self.memory.bound(tree).count_nodes()

    def count_tests(self, tree: Node) -> int:
        return (inline(tree, self.world) if self.members else tree).count_tests()

    def definitions_for(self, controller: Form) -> tuple[Form, ...]:
        """The forms that a controller needs, in their order.

        Any form but a plain definition may change what the others hold, so it goes with them.
        """
        plain = [form for form in self.definitions if _is_plain_definition(form)]
        needed, names = [], _names_in(controller)
        while found := [f for f in self.definitions if f not in needed and _name_of(f) in names]:
            needed += found
            needed += [f for f in self.definitions if f not in plain and f not in needed]
            names.update(*map(_names_in, needed))
        return tuple(definition for definition in self.definitions if definition in needed)


def _library(vocabulary: Program, count: int) -> Program:
    """A fresh copy of the file's first forms, before a controller that is never run."""
    fresh = vocabulary.unshared()
    located = (*fresh.located_definitions, (fresh.controller, fresh.span))
    return replace(fresh, located_definitions=located[:count], controller=None)


def _count_definitions(vocabulary: Program, world: World) -> int:
    """All the file's forms, unless the last is a controller, which cannot run as it loads."""
    count = len(vocabulary.located_definitions) + 1
    try:
        Phenotype(_library(vocabulary, count), world, output=StringIO())
    except RgpError:
        if (operator_of(vocabulary.controller) or "").startswith("def"):
            raise
        count -= 1
        Phenotype(_library(vocabulary, count), world, output=StringIO())  # for its errors
    return count


def _check_names(definitions: tuple[Form, ...], world: World) -> None:
    """A champion carries definitions, which must not change the meaning of its own names."""
    functions = {*world.actions, *world.monitored}
    functions |= op.names_in(Family.ACTION, Family.CHOICE, Family.RANGE)
    for form in definitions:
        name, defines_operator = _name_of(form), operator_of(form) in ("defun", "defmacro")
        if defines_operator and type(name) is Symbol and name.name in functions:
            message = f"the search has `{name.name}` already; give this function another name"
            raise RgpError(message, form.span)


def _primitive(definition: Cons, library: Program, world: World) -> UserPrimitive:
    """A function as a primitive, with the first types that fit it: numbers before tests."""
    _, name, lambda_list, *_ = definition
    names = [parameter.name for parameter in lambda_list or () if type(parameter) is Symbol]
    if len(names) > MAX_PARAMETERS or any(name.startswith("&") for name in names):
        message = f"a function in a vocabulary takes at most {MAX_PARAMETERS} plain parameters"
        raise RgpError(message, definition.span)
    try:
        primitive = _typed(lower_function(library, world, name.name, len(names)), world)
    except RgpError as cause:
        message = f"`{name.name}` cannot join the search as a pure number, test or action"
        raise RgpError(f"{message}: {cause.message}", cause.span or definition.span) from None
    if inline(primitive.function.body, world).count_nodes() > MAX_BODY_NODES:
        message = f"`{name.name}` has over {MAX_BODY_NODES} nodes when written out"
        raise RgpError(message, definition.span)
    return primitive


def _typed(function: UserFunction, world: World) -> UserPrimitive:
    if function.body.effects.remembers:
        raise RgpError("it has memory")
    errors = []
    for types in product((Type.NUMBER, Type.TEST), repeat=len(function.parameters)):
        for parameter, type_ in zip(function.parameters, types, strict=True):
            parameter.type = type_
        plain = inline(function.body, world, keep_failures=True)
        for result in (Type.NUMBER, Type.TEST, Type.ACTION):
            try:
                body = validated(plain, world, result)
            except RgpError as error:
                errors.append(error)
            else:
                body = in_doubles(body, world).with_fixed_numbers()
                return UserPrimitive(replace(function, body=body), result)
    # An error that names a part is more use than one that only rejects the whole as a type.
    raise min(errors[:3], key=lambda error: len(error.message))


def _is_plain_definition(form: Form) -> bool:
    if operator_of(form) in ("defvar", "defparameter", "defconstant"):
        return all(type(part) is not Cons or operator_of(part) == "quote" for part in form)
    return operator_of(form) in ("defun", "defmacro")


def _name_of(definition: Form) -> Form:
    is_definition = (operator_of(definition) or "").startswith("def")
    return definition.cdr.car if is_definition and definition.cdr else None


def _names_in(form: Form) -> set[Form]:
    names, waiting = set(), [form]
    while waiting:
        if type(form := waiting.pop()) is Cons:
            waiting.extend(form)
        elif type(form) is Symbol:
            names.add(form)
    return names
