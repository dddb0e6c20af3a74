"""A world's three pieces of code as straight-line code, and the sort of each of its variables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from sexp_rgp import operators as op
from sexp_rgp.ir.dataflow import Array, Dataflow, Value
from sexp_rgp.ir.signals import Operand, Signal, Sort, joined, may_be_nil, sort_of
from sexp_rgp.ir.tree import Binding, Node
from sexp_rgp.operators import OPERATORS, Exactness
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.worlds.lisp.definition import REWARD, WorldDefinition

FAILURE = "%failure"  # NaN once the code has met an error
MAX_NUMBERS = 5000  # in all of a world's variables


class Section(NamedTuple):
    """Straight-line code. An input's `data` is its variable's name."""

    signals: list[Signal]
    outputs: dict[str, Operand]


class Sections(NamedTuple):
    lifetime: Section
    reset: Section
    step: Section


class Element(NamedTuple):
    """A variable that holds a number or a truth, or one place in a variable's list or vector."""

    variable: str
    indices: tuple[int, ...] = ()

    def __str__(self) -> str:
        return self.variable + "".join(f"[{index}]" for index in self.indices)


class Flattener:
    """Makes the sections. In them, each element of a list or a vector is a variable."""

    def __init__(
        self, definition: WorldDefinition, bindings: Mapping[str, Binding], trees: Sequence[Node]
    ) -> None:
        self.definition, self.bindings, self.trees = definition, bindings, trees
        self.sorts: dict[Element, Sort] = {}
        self.may_be_nil: set[Element] = set()  # numbers that a run must check
        self._first: dict[str, Value] = {}  # each variable's first value, which gives its shape

    def sections(self, quick: bool) -> Sections:
        """A variable is whole only if it is always so, which can take a few passes to settle."""
        definition, (lifetime, reset, step) = self.definition, self.trees
        drawn, every = [entry.name for entry in definition.lifetime], definition.variables
        fixed = dict.fromkeys(drawn, "it is drawn once a lifetime")
        given = dict.fromkeys(definition.inputs, "the controller sets it")
        while True:
            before = dict(self.sorts)
            with deep_recursion(), collector_paused():
                sections = Sections(
                    self._section(quick, lifetime, [], drawn, {}),
                    self._section(quick, reset, drawn, every, fixed),
                    self._section(quick, step, every, every, fixed | given),
                )
            if self.sorts == before:
                return sections
            self._spread_reals(sections.step)

    def _section(
        self,
        quick: bool,
        tree: Node,
        inputs: list[str],
        outputs: list[str],
        read_only: Mapping[str, str],
    ) -> Section:
        flow = Dataflow(quick)
        for name in inputs:
            value = self._input(flow, Element(name), self._first[name])
            flow.values[self.bindings[name]] = value
            if name in read_only:
                cells = value.cells if isinstance(value, Array) else []
                flow.read_only |= dict.fromkeys([self.bindings[name], *cells], read_only[name])
        flow.failure = 0.0 if tree is self.trees[0] else flow.input(FAILURE)
        flow.run(tree)
        results: dict[str, Operand] = {}
        owners: dict[Array, str] = {}
        for name in outputs:
            value = flow.values[self.bindings[name]]
            if isinstance(value, Array) and owners.setdefault(value, name) != name:
                self._refuse(name, f"is the very vector that `{owners[value]}` is; make another")
            first = self._first.setdefault(name, value)
            for element, part in self._elements(flow, Element(name), value, first):
                self._note(element, part)
                results[str(element)] = part
                if may_be_nil(part):
                    flow.check(part)
        flow.check_overflow()
        return Section(flow.signals, {**results, FAILURE: flow.failure})

    def _input(self, flow: Dataflow, element: Element, first: Value) -> Value:
        """A value of the same shape as `first`, made of inputs."""
        if not isinstance(first, tuple | Array):
            return flow.input(str(element), self.sorts[element])
        parts = [
            self._input(flow, Element(element.variable, (*element.indices, index)), part)
            for index, part in enumerate(_parts(first))
        ]
        is_array = isinstance(first, Array)
        return flow.new_array(element.variable, parts) if is_array else type(first)(parts)  # type: ignore[arg-type]

    def _elements(
        self, flow: Dataflow, element: Element, value: Value, first: Value
    ) -> Iterator[tuple[Element, Operand]]:
        name = element.variable
        if not isinstance(value, tuple | Array) and not isinstance(first, tuple | Array):
            yield element, value
        elif isinstance(value, Array) and element.indices:
            self._refuse(name, "has a vector inside it; use one long vector, or several")
        elif type(value) is not type(first) or len(_parts(value)) != len(_parts(first)):
            self._refuse(name, "must keep the kind and length of value that it starts with")
        else:
            for index, part in enumerate(flow.elements(value)):  # type: ignore[arg-type]
                inner = Element(name, (*element.indices, index))
                yield from self._elements(flow, inner, part, _parts(first)[index])

    def _note(self, element: Element, value: Operand) -> None:
        sort = joined(sort_of(value), self.sorts.get(element, sort_of(value)))
        self.sorts[element] = sort
        if element.variable == REWARD and sort > Sort.REAL:
            self._refuse(REWARD, "must be a number")
        if sort == Sort.MIXED:
            self._refuse(element.variable, "must be always a number, or always t or nil")
        if len(self.sorts) > MAX_NUMBERS:
            self._refuse(
                element.variable, f"takes the world over its limit of {MAX_NUMBERS:,} numbers"
            )
        if may_be_nil(value):
            self.may_be_nil.add(element)

    def _spread_reals(self, step: Section) -> None:
        """Whatever a real variable feeds is real. Else a chain would take a pass for each link."""
        fed: defaultdict[Any, list[Any]] = defaultdict(list)
        for signal in step.signals:
            keeps = OPERATORS[signal.code].exactness is not Exactness.WHOLE
            if signal.code == op.VARIABLE:
                fed[signal.data].append(signal)
            elif signal.sort == Sort.WHOLE and keeps and signal.code != op.LOOK_UP:
                for argument in signal.args:
                    fed[argument].append(signal)
        for name, value in step.outputs.items():
            fed[value].append(name)
        real: list[Any] = [str(each) for each, sort in self.sorts.items() if sort == Sort.REAL]
        for each in real:
            real += fed.pop(each, [])
        reached = set(real)
        self.sorts |= {each: Sort.REAL for each in self.sorts if str(each) in reached}

    def _refuse(self, variable: str, complaint: str) -> NoReturn:
        subject, span = self.definition.subject(variable)
        raise RgpError(f"{subject} {complaint}", span)


def _parts(sequence: Any) -> Sequence[Any]:
    return sequence.cells if isinstance(sequence, Array) else sequence
