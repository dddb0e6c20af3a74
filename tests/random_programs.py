"""Seeded random controllers that use every operator in the table, and every kind of number."""

import random

from sexp_rgp.operators import OPERATORS, Family

ARITHMETIC = [entry for entry in OPERATORS if entry.family is Family.ARITHMETIC]
COMMON = [entry for entry in ARITHMETIC if entry.name in ["+", "-", "*", "/", "min", "abs"]]
NUMBERS = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-2",
    "10",
    "0.0",
    "-0.0",
    "0.1",
    "0.3",
    "0.5",
    "2.0",
    "10.0",
    "-1.5",
    "1e-3",
    "1/2",
    "1/3",
    "3/10",
    "-7/4",
]
EXTREMES = ["1e300", "-1e300", "1e-300", "94906267", "3000000007"]


class Writer:
    def __init__(self, world, seed, learns=True):
        self.world, self.random, self.learns = world, random.Random(seed), learns
        self.variables = [variable.name for variable in world.observations]
        self.functions = []  # each one's name, count of parameters, and what writes its body

    def pick(self, *options):
        return self.random.choice(options)

    def call(self, name, *arguments):
        return f"({' '.join([name, *arguments])})"

    def numbers(self, count, depth):
        return [self.number(depth - 1) for _ in range(count)]

    def number(self, depth):
        luck = self.random.random()
        if depth <= 0 or luck < 0.2:
            constants = EXTREMES if self.random.random() < 0.02 else NUMBERS
            return self.pick(*self.pick(self.variables, self.variables, constants))
        if luck < 0.35:
            return self.structure(self.number, depth)
        entry = self.pick(*self.pick(ARITHMETIC, COMMON))
        count = self.random.randint(max(entry.least, 1), min(entry.most, 3))
        return self.call(entry.name, *self.numbers(count, depth))

    def test(self, depth):
        luck = self.random.random()
        if depth > 0 and luck < 0.2:
            name, count = self.pick(("not", 1), ("and", 2), ("or", 2), ("and", 3), ("or", 1))
            return self.call(name, *[self.test(depth - 1) for _ in range(count)])
        if depth > 0 and luck < 0.3:
            return self.structure(self.test, depth)
        shapes = [
            (name, self.pick(1, 2, 2, 2, 2, 3))
            for name in ["<", "<=", ">", ">=", "=", "/=", "<", ">"]
        ]
        shapes += [("between", 3), (self.pick("zerop", "plusp", "evenp"), 1)]
        if "y" in self.variables:
            shapes.append(("in-region", 4))
        name, count = self.pick(*shapes)
        return self.call(name, *self.numbers(count, depth + 1))

    def action(self, depth):
        if depth > 0 and self.random.random() < 0.8:
            return self.structure(self.action, depth)
        if self.world.controls:
            return self.call("act", *self.numbers(len(self.world.controls), 3))
        move, other = (self.call(self.pick(*self.world.actions)) for _ in range(2))
        learners = ["(pickmove)", self.call("choice", move), self.call("choice", move, other)]
        return self.pick(move, move, move, *learners * self.learns)

    def structure(self, write, depth):
        """An `if`, a `let`, a sequence or a call, around whatever `write` writes."""
        luck = self.random.random()
        own = [function for function in self.functions if function[2] == write]
        if own and luck < 0.25:
            name, count, _ = self.pick(*own)
            return self.call(name, *self.numbers(count, depth))
        if luck < 0.75:
            return self.call("if", self.test(depth - 1), write(depth - 1), write(depth - 1))
        if luck < 0.8:
            return self.call("progn", self.pick(self.number, self.test)(1), write(depth - 1))
        name, value = f"v{len(self.variables)}", self.number(depth - 1)
        return f"(let (({name} {value})) {self.within([name], write, depth - 1)})"

    def within(self, names, write, depth):
        self.variables += names
        body = write(depth)
        del self.variables[len(self.variables) - len(names) :]
        return body

    def definitions(self, count):
        texts = []
        for index in range(count):
            write = self.pick(self.number, self.number, self.test, self.action)
            names = ["p", "q"][: self.pick(0, 0, 1, 2)]
            texts.append(f"(defun f{index} ({' '.join(names)}) {self.within(names, write, 2)})")
            self.functions.append((f"f{index}", len(names), write))
        return "\n".join(texts)

    def program(self):
        return f"{self.definitions(self.pick(0, 0, 1, 3))}\n{self.action(self.pick(1, 2, 3))}"

    def state(self):
        """Round values, on which sums fail and comparisons tie, as often as any others."""
        return tuple(
            self.random.randint(max(int(low), -4), min(int(high), 10))
            if is_whole
            else self.pick(0.0, -0.0, 0.1, 0.3, 1 / 3, 1.0, -2.0, *[self.random.gauss(0, 2)] * 6)
            for _, low, high, is_whole in self.world.observations
        )


class MemoryWriter(Writer):
    """Programs that remember, and that choose if they `learn`. Most live to the end of a lifetime.

    Memory, assignments and choices stand wherever a number or a test can: in branches, in values
    that go unused, and in functions that are called several times.
    """

    GAINS = ("0.1", "0.3", "0.5", "2.0", "-1.5", "-0.7", "1", "3")
    STATE = (
        "(defstate level 0.5) (defstate mode 0) (defstate latch nil)"
        " (defvar *total* 0) (defparameter *gain* 0.3)"
    )

    def number(self, depth):
        luck = self.random.random()
        if depth <= 0 or luck < 0.15:
            state = ["level", "mode", "*total*", "*gain*", "(clock)"]
            return self.pick(*self.pick(self.variables, self.variables, self.GAINS, state))
        if luck < 0.45:
            name, count = self.pick(("previous", 1), ("delta", 1), ("integral", 1), ("integral", 2))
            rate = [self.pick("0.1", "0.5", "1", f"(abs (sin {self.number(depth - 2)}))")]
            smooth = self.call("smooth", *rate, self.number(depth - 1))
            return self.pick(smooth, *[self.call(name, *self.numbers(count, depth))] * 3)
        if luck < 0.52:
            return self.assignment(depth)
        if luck < 0.6 and self.learns:
            return self.call("choice", *self.numbers(self.pick(1, 2, 2, 3), depth))
        if luck < 0.75:
            return self.structure(self.number, depth)
        if luck < 0.77:
            return self.call(self.pick("sqrt", "/"), self.number(depth - 1))
        name, count = self.pick(("+", 2), ("+", 3), ("-", 2), ("*", 2), ("min", 2), ("sin", 1))
        return self.call(name, *self.numbers(count, depth))

    def assignment(self, depth):
        value = self.number(depth - 1)
        return self.pick(
            f"(setf level (clip {value} -5.0 5.0))",
            f"(incf *total* (tanh {value}))",
            "(setf mode (mod (+ mode 1) 3))",
        )

    def test(self, depth):
        luck = self.random.random()
        if luck < 0.1:
            return self.pick("latch", "(evenp (clock))", "(case mode ((0 2) t))")
        if depth > 0 and luck < 0.2:
            return self.call(self.pick("previous", "setf latch"), self.test(depth - 1))
        test = super().test(min(depth, 1))
        return test.replace("(evenp", "(plusp", 1) if test.startswith("(evenp") else test

    def action(self, depth):
        luck = self.random.random()
        if depth > 0 and luck < 0.15 and self.learns:
            return self.call("choice", self.action(depth - 1), self.action(depth - 1))
        if depth > 0 and luck > 0.6 and not self.world.controls:  # only tests show its numbers
            test = self.call("<", self.number(2), self.number(1))
            return self.call("if", test, self.action(depth - 1), self.action(depth - 1))
        if depth > 0 and luck < 0.25:  # the last step follows two branches that do not act
            step = f"(when {self.test(0)} (when {self.test(0)} {self.action(0)}))"
            return self.call("progn", step, self.action(depth - 1))
        return super().action(depth)

    def structure(self, write, depth):
        luck = self.random.random()
        if luck < 0.15:
            step = self.call(self.pick("when", "unless"), self.test(0), self.assignment(depth))
            return self.call("progn", step, write(depth - 1))
        if luck < 0.2:
            return f"(case mode (0 {write(depth - 1)}) (t {write(depth - 1)}))"
        if luck < 0.4:
            name, value = f"v{len(self.variables)}", self.number(depth - 1)
            step = self.within([name], lambda _: self.local_assignment(name), depth)
            return f"(let (({name} {value})) {step} {self.within([name], write, depth - 1)})"
        return super().structure(write, depth)

    def local_assignment(self, name):
        step = self.call(self.pick("setf", "incf"), name, self.number(1))
        return self.pick("", step, f"(when {self.test(0)} {step})")

    def program(self):
        return f"{self.STATE}\n{super().program()}"
