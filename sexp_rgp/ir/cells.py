"""A controller with memory as straight-line code: each cell is an input and an output of a step."""

from typing import Any, NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir.dataflow import Dataflow, Value
from sexp_rgp.ir.signals import Operand, Sort, sort_of
from sexp_rgp.ir.tree import Binding, Node, StateVariable
from sexp_rgp.operators import Family


class Cell(NamedTuple):
    variable: Binding
    initial: float
    lasts_lifetime: bool


class ControllerDataflow(Dataflow):
    """It runs a valid plain tree, and so meets each node once."""

    def __init__(self, quick: bool) -> None:
        super().__init__(quick)
        self.cells: dict[Any, Cell] = {}

    def run(self, node: Node) -> Value:
        if node.operator.family is Family.STATE:
            return self._state(node, node.value)
        if node.code == op.CLOCK:
            return self.values[self._cell(op.CLOCK, Sort.REAL)]
        if node.operator.family is Family.MEMORY:
            return self._remember(node, [self.run(arg) for arg in node.args])
        return super().run(node)

    def next_values(self) -> dict[Binding, Any]:
        """What each cell holds for the next step. To be called after the tree has run."""
        values = {cell.variable: self.values[cell.variable] for cell in self.cells.values()}
        if op.CLOCK in self.cells:
            values[self.cells[op.CLOCK].variable] = self.signal(
                op.ADD, (self._clock(), 1), Sort.REAL
            )
        return values

    def _cell(self, key: Any, sort: Sort, initial: float = 0.0, lasts: bool = False) -> Binding:
        if key not in self.cells:
            variable = Binding("cell")
            self.cells[key] = Cell(variable, float(initial), lasts)
            self.values[variable] = self.input(variable, sort)
        return self.cells[key].variable

    def _clock(self) -> Any:
        return self.values[self._cell(op.CLOCK, Sort.REAL)]

    def _state(self, node: Node, state: StateVariable) -> Value:
        sort = Sort.TEST if type(state.initial) is bool else Sort.REAL
        variable = self._cell(state, sort, state.initial, state.lasts_lifetime)
        if node.code == op.SET_STATE:
            self._assign(variable, self.run(node.args[0]))
        return self.values[variable]

    def _remember(self, node: Node, given: list[Any]) -> Operand:
        key, new = node.value or object(), given[-1 if node.code == op.SMOOTH else 0]
        variable = self._cell(key, Sort.TEST if sort_of(new) == Sort.TEST else Sort.REAL)
        old: Any = self.values[variable]
        if node.code == op.INTEGRAL:
            new = self.apply(op.ADD, old, new)
            for limit in given[1:]:
                bound = self.apply(op.ABS, limit)
                new = self.apply(op.CLIP, new, self.apply(op.SUBTRACT, bound), bound)
        else:
            old = self.select(self._has_run(key), old, new)
        if node.code == op.SMOOTH:
            change = self.apply(op.MULTIPLY, given[0], self.apply(op.SUBTRACT, new, old))
            new = self.apply(op.ADD, old, change)
        self._assign(variable, new)
        if node.code == op.DELTA:
            return self.apply(op.SUBTRACT, new, old)
        return old if node.code == op.PREVIOUS else new  # type: ignore[no-any-return]

    def _has_run(self, key: Any) -> Any:
        """Whether a form has been evaluated in this episode. If it always is, the clock tells."""
        if self.reached is True:
            return self._clock()
        flag = self._cell((key, "has run"), Sort.TEST)
        before = self.values[flag]
        self._assign(flag, True)
        return before
