"""Python. Its integers, fractions and floats mix just as the interpreter's do."""

import builtins
import keyword
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar

from sexp_rgp.ir import kinds
from sexp_rgp.ir.kinds import TRUTH
from sexp_rgp.operators import (
    ATOM,
    COMPARISON,
    CONDITIONAL,
    LOGIC,
    NEGATION,
    OPERATORS,
    PRODUCT,
    SIGN,
    SUM,
    Rule,
    Template,
)
from sexp_rgp.syntax.atoms import spell_atom
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.export import masks, python_learning
from sexp_rgp.trees.export.clipping import Range
from sexp_rgp.trees.export.dialect import (
    INDENT,
    Cells,
    ControllerCode,
    Dialect,
    Expression,
    FunctionCode,
    arithmetic_templates,
)
from sexp_rgp.trees.export.names import comment
from sexp_rgp.trees.export.wrapping import wrapped
from sexp_rgp.worlds.world import HUGE, World

# Python's own operators agree with Lisp's for exact numbers, though not always for floats.
_OF_EXACT = {
    "mod": Template("{0} % {1}", PRODUCT, (PRODUCT, SIGN)),
    "floor": Template("{0} // {1}", PRODUCT, (PRODUCT, SIGN)),
}

_IMPORTS = {
    "math": "import math",
    "defaultdict": "from collections import defaultdict",
    "Fraction": "from fractions import Fraction",
    "SimpleNamespace": "from types import SimpleNamespace",
}
_HELPERS = {
    "_divide": '''
def _divide(a, b):
    """As in Lisp, the quotient of two exact numbers is exact."""
    return a / b if isinstance(a, float) or isinstance(b, float) else Fraction(a, b)
''',
    "_mod": """
def _mod(a, b):
    ratio = _divide(a, b)
    return _rem(a, b) + b if ratio < math.trunc(ratio) else _rem(a, b)
""",
    "_rem": """
def _rem(a, b):
    return a - math.trunc(_divide(a, b)) * (float(b) if isinstance(a, float) else b)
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
    "_Previous": '''
class _Previous:
    """Gives the value that it was last given; the first time, that value itself."""

    def __call__(self, value):
        last, self.last = getattr(self, "last", value), value
        return last
''',
    "_Delta": '''
class _Delta(_Previous):
    """Gives the number less the last one."""

    def __call__(self, number):
        return number - super().__call__(number)
''',
    "_Integral": '''
class _Integral:
    """Gives the running sum, held between -limit and limit."""

    total = 0.0

    def __call__(self, number, limit=None):
        self.total += float(number)
        if limit is not None:
            self.total = float(min(max(self.total, -abs(limit)), abs(limit)))
        return self.total
''',
    "_Smooth": '''
class _Smooth:
    """Gives a mean that starts at the first number, and moves toward each at this rate."""

    def __call__(self, rate, number):
        mean = getattr(self, "mean", float(number))
        self.mean = mean + float(rate) * (float(number) - mean)
        return self.mean
''',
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
    templates: ClassVar[Mapping[str, Template]] = {
        **arithmetic_templates(lambda _, rule: rule.python),
        "power": Template("{0} ** {1}", SIGN, (ATOM, ATOM)),
        "if": Template("{1} if {0} else {2}", CONDITIONAL, (LOGIC, LOGIC, CONDITIONAL)),
        "or": Template("found if (found := {0}) is not None else {1}", CONDITIONAL),
        "not": Template("not {0}", NEGATION, (SUM,)),
        "is-true": Template("{0} is not None", COMPARISON, (SUM,)),
        "as-number": Template("{0} or None", LOGIC, (NEGATION,)),
        "nil": Template("None"),
        "set": Template("{0} = {1}"),
        "discard": Template("{0}"),
        **dict.fromkeys(["previous", "previous-test", "delta", "integral/2"], Template("{0}({1})")),
        **dict.fromkeys(["integral/3", "smooth"], Template("{0}({1}, {2})")),
        "clock": Template("{0}.clock"),
        "decide": Template("decide({0}.qtable, {1})[0]"),
        "randmove": Template("pick_at_random({0}.qtable, {1})"),
    }
    helpers = _HELPERS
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
    own, member, reference = "self", "{0}.{1}", "{0}"

    def __init__(self, world: World, learning: bool, takes_more: bool = False) -> None:
        super().__init__(world, learning)
        self.takes_more = takes_more  # numbers, after those that it reads
        if learning:
            self.helpers = {**self.helpers, **python_learning.functions()}
            self.reserved |= {*self.helpers, "blank_qtable", "defaultdict"}
        if self.takes_masks:
            self.helpers = {**self.helpers, "nearest_legal": masks.python_helper()}
            self.reserved |= {"nearest_legal", "propose"}

    @property
    def takes_masks(self) -> bool:
        return self.world.gives_masks

    def template(self, operator: str, arguments: Sequence[Expression]) -> Template:
        if operator == "/" and all(code.kind.exact for code in arguments):
            return Template("_divide({0}, {1})")
        if len(arguments) == 2 and not any(code.kind.real for code in arguments):
            return _OF_EXACT.get(operator) or super().template(operator, arguments)
        return super().template(operator, arguments)

    def statement(self, text: str) -> list[str]:
        parts = re.fullmatch(r"(return |if |[\w.]+ = |)(.*?)(:?)", text)
        if not parts or len(wrapped(text)) == 1:
            return [text]
        opening, expression, closing = parts.groups()
        whole = expression if expression.startswith("[") else f"({expression})"
        inner = [INDENT + line for line in wrapped(whole[1:-1])]
        return [opening + whole[0], *inner, whole[-1] + closing]

    def number(self, value: Form) -> Expression:
        kind = kinds.of_number(value)
        if isinstance(value, Fraction):
            parts = f"{_literal(value.numerator)}, {_literal(value.denominator)}"
            return self.fill(Template(f"Fraction({parts})"), [], kind)
        text = _literal(value)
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

    def control(self, values: Sequence[Expression], ranges: Sequence[Range]) -> list[str]:
        numbers = []
        for value, known, control in zip(values, ranges, self.world.controls, strict=True):
            text = value.text
            if known.low < control.low:
                text = f"max({text}, {float(control.low)!r})"
            if known.high > control.high:
                text = f"min({text}, {float(control.high)!r})"
            numbers.append(f"round(float({text}))" if control.integer else f"float({text})")
        return [f"return {self.packed(numbers)}"]

    def packed(self, numbers: list[str]) -> str:
        """The controls, as the world takes them."""
        if not self.world.is_external or self.takes_masks:
            return f"[{', '.join(numbers)}]"
        return self._assembled(self.world.action_layout, numbers)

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
        return f"{name} = {value if isinstance(value, bool) else self.number(value).text}"

    def function(self, name: str, function: FunctionCode) -> str:
        parameters = [*function.memory, *(parameter.text for parameter in function.parameters)]
        head = f"def {name}({', '.join(parameters)}):"
        return "\n".join(_suite(head, function.help, function.lines))

    def unpacking(self, observed: Mapping[int, str]) -> list[str]:
        if _is_flat(self.world):
            self.words.add("_numbers")
        return _unpacking(self.world, observed, self.takes_more)

    def file(self, about: list[str], code: ControllerCode) -> str:
        lines = self.unpacking(code.observed) + code.lines
        if code.may_return:
            lines.append('raise ValueError(f"the controller takes no action at {observation}")')
        definitions = list(code.definitions)
        if not (code.remembers or self.learning):
            definitions += ["\n".join(suite) for suite in self._acting("", lines)]
            lines = [f"return {'propose' if self.takes_masks else 'act'}(observation)"]
        definitions.append(self._class(code, lines))
        helpers = self.used_helpers()
        header = "\n".join(['"""' + about[0], "", *about[1:], '"""'])
        if imports := [line for word, line in _IMPORTS.items() if word in self.words]:
            header += "\n\n" + "\n".join(imports)
        return "\n\n\n".join([header, *definitions, *helpers]) + "\n"

    def _acting(self, owner: str, lines: list[str]) -> list[list[str]]:
        """The function `act`, or with an `owner` the method, and any that it needs."""
        first = f"{owner}, observation" if owner else "observation"
        if not self.takes_masks:
            return [_suite(f"def act({first}):", _ACT_HELP, lines)]
        self.words.add("nearest_legal")
        call = f"{owner}.propose(observation)" if owner else "propose(observation)"
        numbers = [f"numbers[{index}]" for index in range(len(self.world.controls) or 1)]
        result = f"return {self._assembled(self.world.action_layout, numbers)}"
        help = f'{_ACT_HELP} Give it `info["action_mask"]`.'
        masking = [*masks.python_lines(self.world, call), result]
        return [
            _suite(f"def propose({first}):", "What the controller wants, legal or not.", lines),
            _suite(f"def act({first}, action_mask=None):", help, masking),
        ]

    def _class(self, code: ControllerCode, acting: list[str]) -> str:
        starting: list[str] = []
        resetting = ["self.clock = -1  # `act` counts its step first"] if code.has_clock else []
        for name, initial, lasts_lifetime in code.variables:
            (starting if lasts_lifetime else resetting).append(f"self.{name} = {initial.text}")
        for name, cell in code.cells.fields.items():
            resetting.append(f"self.{name} = {self._cleared(cell)}")
        if code.has_clock:
            acting = ["self.clock += 1", *acting]
        rewarding = []
        if self.learning:
            starting.append("self.qtable = blank_qtable(seed)")
            resetting.append("begin_episode(self.qtable)")
            rewarding = _suite(*_REWARD)
            made = python_learning.blank_qtable(
                code.options, self.world.settings, lambda rate: self.number(rate).text
            )
            self.helpers = {"blank_qtable": made, **self.helpers}
            self.words |= {"blank_qtable", "begin_episode", "reinforce", "end_episode"}
        start = "def __init__(self, seed=0):" if self.learning else "def __init__(self):"
        methods = [
            _suite(start, "", [*starting, "self.reset()"]) if starting or resetting else [],
            _suite("def reset(self):", "Begin an episode.", resetting),
            *self._acting("self", acting),
            rewarding,
        ]
        lines = [line for method in methods if method for line in ["", *method]]
        return "\n".join(_suite("class Controller:", "One lifetime of the controller.", lines))

    def _cleared(self, cell: int | Cells) -> str:
        if isinstance(cell, Cells):
            fields = [f"{name}={self._cleared(each)}" for name, each in cell.fields.items()]
            maker, arguments = "SimpleNamespace", ", ".join(fields)
        else:
            maker, arguments = f"_{OPERATORS[cell].name.title()}", ""
        self.words.add(maker)
        return f"{maker}({arguments})"


_ACT_HELP = "The action for this observation, as `env.step` takes it."
_REWARD = (
    "def reward(self, value, terminated=False, truncated=False):",
    "Learn from what `env.step` gave. Call it after every step.",
    [
        f"reinforce(self.qtable, min(max(float(value), -{HUGE}), {HUGE}))",
        "if terminated or truncated:",
        f"{INDENT}end_episode(self.qtable, terminated)",
    ],
)


def _suite(head: str, help: str, lines: list[str]) -> list[str]:
    lines = [f'"""{help}"""', *lines] if help else lines
    return [head, *(line and INDENT + line for line in lines)]


def _is_flat(world: World) -> bool:
    return all(path in ((), (index,)) for index, path in enumerate(world.paths))


def _unpacking(world: World, observed: Mapping[int, str], takes_more: bool) -> list[str]:
    """The lines that take an observation apart. A float32 becomes a double before any sum."""
    count = len(world.paths)
    lines = [
        "numbers = _numbers(observation)",
        f"if len(numbers) {'<' if takes_more else '!='} {count}:",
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
