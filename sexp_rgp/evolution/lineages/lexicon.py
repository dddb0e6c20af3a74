"""The user's own functions as words of a search, and trees that use them as arrays and forms."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.genome import MAX_NODES, NODE, Genome
from sexp_rgp.agent.inlining import inline
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.agent.translation import node_form, to_genome
from sexp_rgp.ir.tree import Node, fixed
from sexp_rgp.agent.translation import from_genome
from sexp_rgp import operators as op
from sexp_rgp.operators import Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, operator_of, symbol
from sexp_rgp.worlds.world import Variable, World

MAX_PARAMETERS = 4
MAX_WORD_NODES = 200
PARAMETER = 101  # in a template, the code of an argument; the node's value says which


class UserWord(NamedTuple):
    name: str
    parameters: tuple[Type, ...]
    result: Type
    template: Node


class Flat(NamedTuple):
    genome: Genome
    slots: NDArray[np.int64]  # for each node, the tuner's slot that gives its value, or NONE


class Lexicon:
    def __init__(self, world: World, vocabulary: Program | None) -> None:
        self.world = world
        self.definitions: tuple[Form, ...] = ()
        self.words: list[UserWord] = []
        if vocabulary is not None:
            library = _as_library(vocabulary)
            Phenotype(library, world)  # for its errors, which are the clearest
            self.definitions = library.definitions
            functions = [form for form in self.definitions if operator_of(form) == "defun"]
            self.words = [_word(function, library, world) for function in functions]
            if not self.words:
                raise RgpError("a vocabulary needs at least one `defun`", vocabulary.span)

    def expanded(self, node: Node) -> Node:
        """The tree with the user's words written out."""
        if not self.words or not (node.args or node.code == USER_WORD):
            return node
        args = tuple(map(self.expanded, node.args))
        if node.code == USER_WORD:
            return _filled(self.words[int(node.value)].template, args)
        return node._replace(args=args)

    def flatten(self, tree: Node) -> Flat:
        """The array that the engine runs. Running needs no types or depths, so it has none."""
        rows: list[tuple[int, int, int, int, int, float]] = []
        slots: list[int] = []

        def emit(node: Node) -> None:
            row = len(rows)
            rows.append((node.code, 0, 0, 0, 1, node.value))
            slots.append(node.slot)
            if node.args:
                for arg in node.args:
                    emit(arg)
                rows[row] = (node.code, 0, len(node.args), 0, len(rows) - row, node.value)

        emit(self.expanded(tree))
        if len(rows) > MAX_NODES:
            message = f"with the vocabulary written out, a tree passed the limit of {MAX_NODES:,}"
            raise RgpError(f"{message} nodes; use smaller functions, or lower `max_tests`")
        return Flat(np.array(rows, NODE), np.array(slots))

    def back_coded(self, tree: Node, genome: Genome) -> Node:
        """The tree with what was learned, given its array as the engine back-coded it."""
        plain = self.flatten(tree).genome
        changed = len(plain) != genome[0]["size"] or any(
            node.code == op.PICKMOVE for word in self.words for _, node in word.template.walk()
        )
        if changed:  # choices within the user's words or programs leave no place to write to
            return from_genome(genome)
        learned = genome[: len(plain)][plain["op"] == op.PICKMOVE]
        paths = [path for path, node in tree.walk() if node.code == op.PICKMOVE]
        for path, leaf in zip(paths, learned, strict=True):
            tree = tree.put(path, from_genome(leaf.reshape(1)))
        return tree

    def count_tests(self, tree: Node) -> int:
        return len([part for part in self.expanded(tree).parts() if part.code in op.TESTS])

    def to_form(self, node: Node) -> Form:
        arguments = [self.to_form(arg) for arg in node.args]
        if node.code == USER_WORD:
            return call(self.words[int(node.value)].name, *arguments)
        return node_form(node.code, node.value, arguments, self.world)

    def definitions_for(self, controller: Form) -> tuple[Form, ...]:
        """The definitions that a controller needs, in their order."""
        needed, names = [], _names_in(controller)
        while found := [d for d in self.definitions if d not in needed and _name_of(d) in names]:
            needed += found
            names.update(*map(_names_in, found))
        return tuple(definition for definition in self.definitions if definition in needed)


def _as_library(vocabulary: Program) -> Program:
    """The file's definitions, all of them, before a controller that is never run."""
    located = [*vocabulary.located_definitions]
    if (operator_of(vocabulary.controller) or "").startswith("def"):
        located.append((vocabulary.controller, vocabulary.span))
    return Program(
        vocabulary.source, tuple(located), None, None, vocabulary.span, vocabulary.folder
    )


def _word(function: Cons, library: Program, world: World) -> UserWord:
    """A function as a word, with the first types that fit it: numbers before tests."""
    _, name, lambda_list, *_ = function
    names = [parameter.name for parameter in lambda_list or () if type(parameter) is Symbol]
    if len(names) > MAX_PARAMETERS or any(name.startswith("&") for name in names):
        message = f"a function in a vocabulary takes at most {MAX_PARAMETERS} plain parameters"
        raise RgpError(message, function.span)
    # To the engine, the parameters look like further observations.
    stand_ins = [f"argument-{index}-of-{name.name}" for index in range(len(names))]
    wider = copy.copy(world)
    wider.observations += tuple(Variable(stand_in, -np.inf, np.inf) for stand_in in stand_ins)
    errors = []
    for parameters in product((Type.NUMBER, Type.TEST), repeat=len(names)):
        arguments = [
            symbol(stand_in) if type_ == Type.NUMBER else call(">", symbol(stand_in), 0)
            for stand_in, type_ in zip(stand_ins, parameters, strict=True)
        ]
        for result in (Type.NUMBER, Type.TEST, Type.ACTION):
            try:
                body = inline(library, world, call(name.name, *arguments), stand_ins)
                genome = to_genome(body, wider, result)
            except RgpError as error:
                errors.append(error)
                continue
            if len(genome) > MAX_WORD_NODES:
                message = f"`{name.name}` has over {MAX_WORD_NODES} nodes when written out"
                raise RgpError(message, function.span)
            template = _template(from_genome(genome), len(world.observations), parameters)
            return UserWord(name.name, parameters, result, template)
    # An error that names a part is more use than one that only rejects the whole as a type.
    cause = min(errors[:3], key=lambda error: len(error.message))
    message = f"`{name.name}` cannot join the search, as it is not a pure number, test or action"
    raise RgpError(f"{message}: {cause.message}", cause.span or function.span)


def _template(node: Node, observations: int, parameters: Sequence[Type]) -> Node:
    def parameter(part: Node, type_: Type) -> bool:
        index = int(part.value) - observations
        return part.code == op.OBSERVATION and index >= 0 and parameters[index] == type_

    if node.code == op.GREATER and parameter(node.args[0], Type.TEST):
        return Node(PARAMETER, node.args[0].value - observations)
    if parameter(node, Type.NUMBER):
        return Node(PARAMETER, node.value - observations)
    if node.code == op.CONSTANT:
        return fixed(node.value)
    return node._replace(args=tuple(_template(arg, observations, parameters) for arg in node.args))


def _filled(template: Node, arguments: Sequence[Node]) -> Node:
    if template.code == PARAMETER:
        return arguments[int(template.value)]
    return template._replace(args=tuple(_filled(arg, arguments) for arg in template.args))


def _name_of(definition: Form) -> Form:
    return definition.cdr.car if type(definition) is Cons and definition.cdr else None


def _names_in(form: Form) -> set[Form]:
    names, waiting = set(), [form]
    while waiting:
        if type(form := waiting.pop()) is Cons:
            waiting.extend(form)
        elif type(form) is Symbol:
            names.add(form)
    return names
