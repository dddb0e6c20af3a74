"""Where a program's text needs a whole number: as an index, a count, a power or one side of `=`.

It goes by names and not by scopes. Mistaking one name for another only keeps an integer whole.
"""

from collections import defaultdict
from collections.abc import Iterable

from sexp_rgp import operators as op
from sexp_rgp.operators import Family
from sexp_rgp.syntax.forms import Cons, Form, Symbol, lists_in, operator_of
from sexp_rgp.syntax.source import Span
from sexp_rgp.worlds.lisp.definition import cells
from sexp_rgp.worlds.world import World

EVERY, LATER = slice(None), slice(1, None)
# The arguments that must be whole.
_EXACT = {
    **dict.fromkeys(["=", "/=", "eq", "eql", "equal", "member", "mod", "rem"], EVERY),
    **dict.fromkeys(["evenp", "oddp", "random"], EVERY),
    **dict.fromkeys(["expt", "elt", "aref", "svref", "subseq", "last", "butlast"], LATER),
    **dict.fromkeys(["nth", "nthcdr", "make-list", "make-array", "case", "ecase"], slice(1)),
}
# The arguments that must be whole if the result must.
_PASSED_ON = {
    **dict.fromkeys(["+", "-", "*", "1+", "1-", "min", "max", "abs", "clip"], EVERY),
    **dict.fromkeys(["quote", "list", "vector"], EVERY),
    **dict.fromkeys(["if", "nth"], LATER),
    **dict.fromkeys(["elt", "aref", "svref"], slice(1)),
}
_SETTERS = ("defparameter", "defvar", "defconstant", "defstate", "setf", "setq", "incf", "decf")
_LOOP_BOUNDS = ("repeat", "from", "to", "upto", "downto", "below", "above", "by")
_ORDERS = op.names_in(Family.COMPARISON, Family.RANGE)


class WholePlaces:
    """`exact` has the places that need a whole number. `levels` are compared with a whole one."""

    def __init__(self, forms: Iterable[Form], world: World) -> None:
        self.world = world
        self.exact: set[Span] = set()
        self.levels: set[Span] = set()
        self._names: set[str] = set()
        self._parameters: dict[str | None, set[int]] = defaultdict(set)  # by function
        self._observed = {
            name
            for index, variable in enumerate(world.observations)
            for name in (variable.name, f"obs-{index}")
            if variable.integer
        }
        lists, known = [part for form in forms for part in lists_in(form)], -1
        while known < (known := len(self._names) + sum(map(len, self._parameters.values()))):
            for form in lists:
                self._visit(form)

    def _visit(self, form: Cons) -> None:
        name, arguments = operator_of(form), list(cells(form.cdr))
        values = [cell.car for cell in arguments]
        needed = arguments[_EXACT[name]] if name in _EXACT else []
        needed += [
            cell for at, cell in enumerate(arguments) if at in self._parameters.get(name, ())
        ]
        if (name == "act" and self.world.actions) or name in self._names:  # as in (let ((n 3)) ...)
            needed += arguments
        elif name in _SETTERS and values and str(values[0]) in self._names:
            needed += arguments[1:]
        elif name in ("case", "ecase"):
            needed += [clause for clause in values[1:] if type(clause) is Cons]
        elif name == "dotimes" and values:
            needed += cells(values[0])
        elif name == "loop":
            needed += [cell.cdr for cell in arguments[:-1] if str(cell.car) in _LOOP_BOUNDS]
        elif name in ("defun", "defmacro") and values[1:]:
            lambda_list = [str(cell.car) for cell in cells(values[1])]
            whole = {at for at, parameter in enumerate(lambda_list) if parameter in self._names}
            self._parameters[str(values[0])] |= whole
        elif name == "in-region" or (name in _ORDERS and any(map(self._is_counted, values))):
            self.levels.update(cell.car_span for cell in arguments if cell.car_span)
        for cell in needed:
            self._need(cell)

    def _is_counted(self, form: Form) -> bool:
        return operator_of(form) == "clock" or (
            type(form) is Symbol and form.name in self._observed
        )

    def _need(self, cell: Cons) -> None:
        form, name = cell.car, operator_of(cell.car)
        if type(form) is Symbol:
            self._names.add(form.name)
        elif name in _PASSED_ON:
            for argument in list(cells(form.cdr))[_PASSED_ON[name]]:
                self._need(argument)
        elif name is None and cell.car_span:  # a number, or a list or vector of them
            self.exact.add(cell.car_span)
