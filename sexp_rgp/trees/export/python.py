"""Python. Its integers, fractions and floats mix just as the interpreter's do."""

import builtins
import keyword
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar

from sexp_rgp.ir import kinds
from sexp_rgp.ir.kinds import TRUTH, Kind
from sexp_rgp.operators import (
    ATOM,
    COMPARISON,
    CONDITIONAL,
    LOGIC,
    NEGATION,
    PRODUCT,
    SIGN,
    SUM,
    Rule,
    Template,
)
from sexp_rgp.syntax.atoms import spell_atom
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.export.dialect import (
    INDENT,
    Dialect,
    Expression,
    FunctionCode,
    arithmetic_templates,
)
from sexp_rgp.trees.export.names import comment
from sexp_rgp.worlds.world import World

# Python's own operators agree with Lisp's for exact numbers, though not always for floats.
_OF_EXACT = {
    "mod": Template("{0} % {1}", PRODUCT, (PRODUCT, SIGN)),
    "floor": Template("{0} // {1}", PRODUCT, (PRODUCT, SIGN)),
}

_IMPORTS = {"math": "import math", "Fraction": "from fractions import Fraction"}
_HELPERS = {
    "_divide": '''
def _divide(a, b):
    """As in Lisp, the quotient of two exact numbers is exact."""
    return a / b if isinstance(a, float) or isinstance(b, float) else Fraction(a, b)
''',
    "_mod": """
def _mod(a, b):
    return a - math.floor(_divide(a, b)) * b
""",
    "_rem": """
def _rem(a, b):
    return a - math.trunc(_divide(a, b)) * b
""",
    "_log": """
def _log(a, base):
    return math.log2(a) if base == 2 else math.log10(a) if base == 10 else math.log(a, base)
""",
    "_power": """
def _power(base, exponent):
    if isinstance(base, float) or isinstance(exponent, float) or exponent.denominator > 1:
        return math.pow(base, exponent)
    return Fraction(base) ** int(exponent)
""",
    "_sign": """
def _sign(number):
    return type(number)((number > 0) - (number < 0)) if number else number
""",
    "_array": """
try:
    from numpy import array as _array
except ImportError:  # then there is no Gymnasium either, and a list will do

    def _array(numbers, dtype):
        return numbers
""",
    "_numbers": '''
def _numbers(value):
    """The numbers in an observation, in order: from a number, an array, a tuple or a dict."""
    if hasattr(value, "keys"):
        value = [value[index] for index in range(len(value))]
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return [number for part in value for number in _numbers(part)]
    return [value]
''',
}


class Python(Dialect):
    templates: ClassVar = {
        **arithmetic_templates(lambda _, rule: rule.python),
        "power": Template("{0} ** {1}", SIGN, (ATOM, ATOM)),
        "if": Template("{1} if {0} else {2}", CONDITIONAL, (LOGIC, LOGIC, CONDITIONAL)),
        "or": Template("found if (found := {0}) is not None else {1}", CONDITIONAL),
        "not": Template("not {0}", NEGATION, (SUM,)),
        "is-true": Template("{0} is not None", COMPARISON, (SUM,)),
        "as-number": Template("{0} or None", LOGIC, (NEGATION,)),
    }
    helpers: ClassVar = _HELPERS
    reserved = frozenset(
        [*keyword.kwlist, *dir(builtins), "math", "act", "observation", "numbers", "found"]
    )
    prefix = ""
    truths = "False", "True"
    connectives: ClassVar = {"and": "and", "or": "or"}
    block: ClassVar = "if {0}:", "else:", []
    nothing = "pass"
    give = "return {0}"
    no_action = "return None"

    def template(self, operator: str, arguments: Sequence[Expression]) -> Template:
        if operator == "/" and all(code.kind.exact for code in arguments):
            return Template("_divide({0}, {1})")
        if len(arguments) == 2 and not any(code.kind.real for code in arguments):
            return _OF_EXACT.get(operator) or super().template(operator, arguments)
        return super().template(operator, arguments)

    def number(self, value: Form, name: str | None = None) -> Expression:
        kind = kinds.of_number(value)
        if isinstance(value, Fraction):
            parts = f"{_literal(value.numerator)}, {_literal(value.denominator)}"
            return self.fill(Template(f"Fraction({parts})"), [], kind)
        text = name or _literal(value)
        return Expression(text, SIGN if text[0] == "-" else ATOM, kind)

    def chain(self, relation: Rule, numbers: Sequence[Expression]) -> Expression:
        text = f" {relation.python} ".join(code.within(SUM) for code in numbers)
        return Expression(text, COMPARISON, TRUTH)

    def call(self, name: str, arguments: Sequence[str], acts: bool) -> str:
        return f"{name}({', '.join(arguments)})"

    def bind(self, name: str, value: Expression, is_used: bool) -> list[str]:
        return [f"{name} = {value.text}"]

    def perform(self, index: int | Expression) -> str:
        first = self.world.first_action
        if isinstance(index, Expression):
            return f"return int({index.text})" + (f" + {first}" if first else "")
        return f"return {first + index}  # {comment(self.world.actions[index])}"

    def control(self, values: Sequence[Expression]) -> list[str]:
        numbers = []
        for value, control in zip(values, self.world.controls, strict=True):
            text = value.text
            for function, bound in ("max", control.low), ("min", control.high):
                text = f"{function}({text}, {float(bound)!r})" if math.isfinite(bound) else text
            numbers.append(f"round(float({text}))" if control.integer else f"float({text})")
        if not self.world.is_external:
            return [f"return [{', '.join(numbers)}]"]
        return [f"return {self._assembled(self.world.action_layout, numbers)}"]

    def _assembled(self, layout: Any, numbers: list[str]) -> str:
        """The action that these numbers make, nested as its space is."""
        if isinstance(layout, dict):
            pairs = (f"{key!r}: {self._assembled(part, numbers)}" for key, part in layout.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(layout, tuple):
            return f"({''.join(f'{self._assembled(part, numbers)}, ' for part in layout).strip()})"
        numbers = numbers[layout.span]
        for length in reversed(layout.shape):
            rows = (numbers[start : start + length] for start in range(0, len(numbers), length))
            numbers = [f"[{', '.join(row)}]" for row in rows]
        if not layout.dtype:
            return numbers[0]
        self.words.add("_array")
        return f'_array({numbers[0]}, "{layout.dtype}")'

    def attempt(self, call: str, name: str) -> list[str]:
        return [f"{name} = {call}", f"if {name} is not None:", f"{INDENT}return {name}"]

    def ignore(self, name: str) -> list[str]:
        return []

    def constant(self, name: str, value: Form) -> str:
        return f"{name} = {_literal(value)}"

    def function(self, name: str, function: FunctionCode) -> str:
        parameters = ", ".join(parameter.text for parameter in function.parameters)
        lines = [f'"""{function.help}"""', *function.lines] if function.help else function.lines
        return f"\n{INDENT}".join([f"def {name}({parameters}):", *lines])

    def file(
        self,
        about: list[str],
        definitions: list[str],
        observed: Mapping[int, str],
        lines: list[str],
        may_return: bool,
    ) -> str:
        if _is_flat(self.world):
            self.words.add("_numbers")
        lines = _unpacking(self.world, observed) + lines
        if may_return:
            lines.append('raise ValueError(f"the controller takes no action at {observation}")')
        help = "The action for this observation, as `env.step` takes it."
        act = self.function(
            "act", FunctionCode(help, [Expression("observation", ATOM, Kind())], None, lines)
        )
        helpers = self.used_helpers()
        header = "\n".join(['"""' + about[0], "", *about[1:], '"""'])
        if imports := [line for word, line in _IMPORTS.items() if word in self.words]:
            header += "\n\n" + "\n".join(imports)
        return "\n\n\n".join([header, *definitions, act, *helpers]) + "\n"


def _is_flat(world: World) -> bool:
    return all(path in ((), (index,)) for index, path in enumerate(world.paths))


def _unpacking(world: World, observed: Mapping[int, str]) -> list[str]:
    """The lines that take an observation apart. A float32 becomes a double before any sum."""
    count = len(world.paths)
    lines = [
        "numbers = _numbers(observation)",
        f"if len(numbers) != {count}:",
        f'{INDENT}raise ValueError(f"expected {counted(count, "number")}, not {{observation}}")',
    ]
    places = [f"numbers[{index}]" for index in range(count)]
    if not _is_flat(world):
        lines = []
        places = ["observation" + "".join(f"[{key!r}]" for key in path) for path in world.paths]
    if sizes := world.unravel:
        state = f"(numbers[0] - {world.first_state})" if world.first_state else "numbers[0]"
        places = [f"{state} // {math.prod(sizes[i + 1 :])} % {n}" for i, n in enumerate(sizes)]
    for index, name in observed.items():
        convert = "int" if world.observations[index].integer else "float"
        lines.append(f"{name} = {convert}({places[index]})")
    return lines


def _literal(number: float) -> str:
    if isinstance(number, float):
        return repr(number)
    # Python refuses to read very long decimal integers.
    return spell_atom(number) if number.bit_length() < 1000 else hex(number)
