"""Straight-line code as a tape of instructions on registers, each a row with a number a lane.

One compiled kernel plays any tape, as NumExpr does, so a new world or tree compiles nothing.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine import quick_math
from sexp_rgp.ir.signals import Operand, Signal, Sort
from sexp_rgp.operators import OPERATORS

Tape: TypeAlias = NDArray[np.int32]  # a row an instruction: its opcode, its result, three operands
# A case of the kernel: its meaning for one lane, and its count of operands.
Case: TypeAlias = tuple[Callable[..., Any], int]

_RULES = {
    (code, count): (rule.meaning, count)
    for code, entry in enumerate(OPERATORS)
    for count, rule in entry.rules.items()
}
_QUICK: dict[tuple[int, int], Callable[..., float]] = {
    (op.SIN, 1): quick_math.sin,
    (op.COS, 1): quick_math.cos,
    (op.FLOOR, 1): quick_math.floor,
    (op.MOD, 2): quick_math.mod,
}
_NAMED: dict[Any, Case] = {
    "move": (lambda a: a, 1),
    # Both round twice, as the two instructions that they stand for do.
    "add product": (lambda a, b, c: a + b * c, 3),
    "subtract product": (lambda a, b, c: a - b * c, 3),
    **_RULES,
    **{("quick", *key): (meaning, key[1]) for key, meaning in _QUICK.items()},
}
CASES = list(_NAMED.values())
OPCODES = {name: opcode for opcode, name in enumerate(_NAMED)}
# These two read more than their operands. A look-up's last two give its table's start and length.
DRAW, LOOK_UP = len(CASES), len(CASES) + 1


class Assembler:
    """Gives out registers. The first hold variables, and keep their values from tape to tape."""

    def __init__(self, variables: list[Any], quick: bool) -> None:
        self.quick = quick
        self.registers: dict[Any, int] = {name: row for row, name in enumerate(variables)}
        self.count = len(variables)
        self.constants: dict[str, int] = {}  # by `repr`, which tells 0.0 from -0.0
        self.tables: list[float] = []
        self._starts: dict[tuple[float, ...], int] = {}
        self._free: list[int] = []

    def extended(self, variables: list[Any]) -> "Assembler":
        """One for a further tape, which computes exactly and has these variables too."""
        other = Assembler([], quick=False)
        other.registers, other.count = dict(self.registers), self.count
        other.constants, other._free = dict(self.constants), deepcopy(self._free)
        other.registers |= {name: other._new() for name in variables}
        return other

    def assemble(self, signals: list[Signal], outputs: Mapping[Any, Operand]) -> Tape:
        """The tape that sets these variables."""
        signals, outputs = _with_moves(signals, outputs)
        steps = self._instructions(signals, outputs)
        last_use = {arg: index for index, (_, _, args) in enumerate(steps) for arg in args}
        rows = {one: self.registers[one.data] for one in signals if one.code == op.VARIABLE}
        read_until = {one.data: last_use.get(one, -1) for one in rows}
        targets = {signal: name for name, signal in outputs.items()}
        tape, late = [], []
        for index, (opcode, result, args) in enumerate(steps):
            operands = [
                rows[arg] if isinstance(arg, Signal) else self._constant(arg) for arg in args
            ]
            if opcode == LOOK_UP:
                operands += [self._table(result.data), len(result.data)]
            # A result may take the row of an operand that is needed no more.
            for arg in dict.fromkeys(args):
                is_temporary = isinstance(arg, Signal) and arg.code != op.VARIABLE
                if is_temporary and arg not in targets and last_use[arg] == index:
                    self._free.append(rows[arg])  # type: ignore[index]
            if result in targets and read_until.get(targets[result], -1) <= index:
                rows[result] = self.registers[targets[result]]
            else:
                rows[result] = self._free.pop() if self._free else self._new()
                if result in targets:
                    late.append((self.registers[targets[result]], rows[result]))
            tape.append([opcode, rows[result], *(operands * 3)[:3]])
            if result not in targets and result not in last_use:
                self._free.append(rows[result])
        tape += [[OPCODES["move"], variable, row, row, row] for variable, row in late]
        self._free += [row for _, row in late]
        return np.array(tape, np.int32).reshape(-1, 5)

    def _instructions(
        self, signals: list[Signal], outputs: Mapping[Any, Operand]
    ) -> list[tuple[int, Signal, tuple[Operand, ...]]]:
        """Those that the outputs need, with each product that only feeds a sum joined to it."""
        uses: Counter[Operand] = Counter(outputs.values())
        for signal in reversed(signals):
            uses[signal] += signal.code == op.DRAW  # an unused draw still moves the stream on
            uses.update(signal.args if uses[signal] else ())
        steps: dict[Signal, tuple[int, tuple[Operand, ...]]] = {}
        for signal in signals:
            if uses[signal] and signal.code != op.VARIABLE:
                steps[signal] = self._opcode(signal), signal.args
            if signal in steps and signal.code in (op.ADD, op.SUBTRACT) and len(signal.args) == 2:
                adds = signal.code == op.ADD
                for other, product in [signal.args, *([signal.args[::-1]] if adds else [])]:
                    is_product = isinstance(product, Signal) and product.code == op.MULTIPLY
                    if is_product and uses[product] == 1:
                        opcode = OPCODES["add product" if adds else "subtract product"]
                        steps[signal] = opcode, (other, *steps.pop(product)[1])  # type: ignore[arg-type]
                        break
        return [(opcode, signal, args) for signal, (opcode, args) in steps.items()]

    def _opcode(self, signal: Signal) -> int:
        key = signal.code, len(signal.args)
        special = {op.DRAW: DRAW, op.LOOK_UP: LOOK_UP, op.ASSIGN: OPCODES["move"]}
        if signal.code in special:
            return special[signal.code]
        return OPCODES["quick", *key] if self.quick and key in _QUICK else OPCODES[key]

    def _new(self) -> int:
        self.count += 1
        return self.count - 1

    def _constant(self, number: float) -> int:
        key = repr(float(number))
        if key not in self.constants:
            self.constants[key] = self._new()
        return self.constants[key]

    def _table(self, numbers: tuple[float, ...]) -> int:
        if numbers not in self._starts:
            self._starts[numbers] = len(self.tables)
            self.tables += numbers
        return self._starts[numbers]


def _with_moves(
    signals: list[Signal], outputs: Mapping[Any, Operand]
) -> tuple[list[Signal], dict[Any, Operand]]:
    """Each output that changes as the result of an instruction of its own."""
    signals = list(signals)
    own: dict[Any, Operand] = {}
    taken: set[Signal] = set()
    for name, value in outputs.items():
        is_input = isinstance(value, Signal) and value.code == op.VARIABLE
        if is_input and value.data == name:  # type: ignore[union-attr]
            continue
        if is_input or not isinstance(value, Signal) or value in taken:
            signals.append(value := Signal(op.ASSIGN, (value,), Sort.REAL))
        own[name] = value
        taken.add(value)
    return signals, own


def apply(
    opcode: int, results: Any, rows: Any, out: int, a: int, b: int, c: int, first: int, end: int
) -> None:
    """One instruction, for lanes `first` to `end`. Compiled, it is a switch among loops.

    `results` is `rows` again. The compiler is told that the two are apart, or it would give up
    its vector instructions wherever a result replaces an operand. No lane reads another's.
    """
    meaning, count = CASES[opcode]
    for lane in range(first, end):
        try:
            results[out, lane] = meaning(*rows[[a, b, c][:count], lane].tolist())
        except (ArithmeticError, ValueError):
            results[out, lane] = math.nan
