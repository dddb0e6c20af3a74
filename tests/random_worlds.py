"""Seeded random worlds that use every clause, and everything that a clause may use."""

from random_programs import Writer

PREAMBLE = """
(defparameter *gain* 0.25)
(defparameter *row* '(0.5 -1 2.0))
(defparameter *grid* #(#(0 1 2) #(2 0 1) #(1 1 0)))
(defparameter *walls* '((t nil nil) (nil nil t) (nil t nil)))
(defmacro twice (form) `(progn ,form ,form))
"""


class WorldWriter(Writer):
    """The controllers' writer gives it all the arithmetic."""

    def __init__(self, seed):
        super().__init__(type("Nothing", (), {"observations": ()}), seed)
        self.variables, self.wholes, self.flags = ["*gain*"], ["2"], ["t", "nil"]
        self.has_state = False

    def tame(self, depth):
        """Most worlds must last for some steps, so most of their numbers cannot fail."""
        if self.random.random() < 0.12:
            return super().number(min(depth, 2))
        name = self.pick("+", "-", "*", "+", "min", "max", "atan", "sin", "tanh", "abs")
        count = 1 if name in ("sin", "tanh", "abs") else 2 if name == "atan" else self.pick(2, 2, 3)
        return self.call(name, *self.numbers(count, depth))

    def number(self, depth):
        if depth <= 0:
            return super().number(0)
        number, whole, test = (self.later(w, depth) for w in (self.number, self.whole, self.test))
        index = self.later(self.index, depth)
        ways = [
            whole,
            lambda: f"(uniform {number()} {number()})",
            lambda: self.pick("(normal 0 1)", "(random 2.0)", "(/ (random 5) 2)"),
            lambda: f"(one-of {number()} {number()} {number()})",
            lambda: f"(nth {index()} {self.pick('*row*', f'(list 1 {number()} {number()})')})",
            lambda: f"(cond ({test()} {number()}) ({test()} {number()}) (t {number()}))",
            lambda: f"(or (and {test()} {number()}) {number()})",
            lambda: f"(case {whole()} (0 {number()}) ((1 2) {number()}) (t {number()}))",
            lambda: f"(loop for x in *row* sum (* x {number()}))",
            lambda: f"(flet ((scaled (x &optional (by 2)) (* x by))) (scaled {number()}))",
            lambda: self.structure(self.number, depth),
        ]
        if self.has_state:
            ways += [
                lambda: f"(aref cells {index()})",
                lambda: self.pick("(first line)", f"(elt line {index()})"),
                lambda: f"(incf {self.pick('a', 'b')} {number()})",
            ]
        if self.random.random() < 0.01:
            return self.pick(
                f"(when {test()} 1.5)", f"(ecase {whole()} ((0 1 2) 1))", f"(* 1e308 {number()})"
            )
        return self.pick(*ways)() if self.random.random() < 0.4 else self.tame(depth)

    def whole(self, depth):
        if depth <= 0 or self.random.random() < 0.3:
            return self.pick(*self.wholes, "0", "1", "-1", "3")
        number, whole, test = (self.later(w, depth) for w in (self.number, self.whole, self.test))
        return self.pick(
            lambda: self.call(self.pick("+", "-", "*", "min", "max"), whole(), whole()),
            lambda: self.call(self.pick("mod", "rem", "floor"), whole(), self.pick("2", "3", "-5")),
            lambda: self.call(self.pick("floor", "round", "ceiling", "truncate"), number()),
            lambda: self.call(self.pick("1+", "-", "abs", "signum"), whole()),
            lambda: f"(mod (* (+ {whole()} 999999937) 987654321) 1000003)",
            lambda: f"(if {test()} {whole()} {whole()})",
            lambda: f"(aref (aref *grid* {self.index(depth - 1)}) {self.index(depth - 1)})",
            lambda: self.pick("(random 3)", "(one-of 0 1 2)"),
        )()

    def index(self, depth):
        return self.whole(depth) if self.random.random() < 0.03 else f"(mod {self.whole(depth)} 3)"

    def test(self, depth):
        luck = self.random.random()
        if luck < 0.2:
            return self.pick(*self.flags)
        if luck < 0.3 and depth >= 0:
            return self.pick(
                f"(oddp {self.whole(depth)})",
                f"(member {self.whole(depth)} '(0 2))",
                f"(nth {self.index(0)} (nth {self.index(0)} *walls*))",
            )
        written = super().test(depth)
        return written.replace("(evenp", "(minusp")

    def later(self, write, depth):
        return lambda: write(depth - 1)

    def statement(self, depth):
        number, test = self.later(self.number, 3), self.later(self.test, 2)
        inner, place = self.later(self.statement, depth), self.pick("a", "b")
        ways = [
            lambda: f"(setf {place} {number()})",
            lambda: f"({self.pick('incf', 'decf')} {place} {number()})",
            lambda: f"(setf {self.pick('n', 'm')} {self.whole(2)} flag {test()})",
            lambda: self.pick(
                "(rotatef a b)", "(rotatef n m)", "(psetf a b b a)", "(shiftf a b n)"
            ),
            lambda: f"(incf (aref cells {self.index(1)}) {number()})",
            lambda: f"(rotatef {place} (aref cells {self.index(1)}))",
            lambda: f"(setf line (cons {number()} (butlast line)))",
            lambda: f"(setf line (append (rest line) (list {number()})))",
        ]
        nested = [
            lambda: f"({self.pick('when', 'unless')} {test()} {inner()} {inner()})",
            lambda: f"(if {test()} {inner()} {inner()})",
            lambda: f"(cond ({test()} {inner()}) ({test()} {inner()}))",
            lambda: f"(case {self.whole(1)} (0 {inner()}) (1 {inner()}))",
            lambda: f"(dotimes (i 3) {self.within(['i'], self.statement, depth - 1)})",
            lambda: f"(dolist (x *row*) {self.within(['x'], self.statement, depth - 1)})",
            lambda: (
                f"(let* ((p a) (q (- p))) (when {test()} (setf p b)) {inner()} (setf b (+ p q)))"
            ),
            lambda: f"(twice {inner()})",
        ]
        return self.pick(*(nested if depth > 0 and self.random.random() < 0.6 else ways))()

    def world_text(self):
        lifetime = f"(:lifetime (k {self.number(1)}) (order (one-of '(0 1) '(1 0))))"
        self.variables.append("k")
        self.wholes += ["(first order)", "steps"]
        starts = {
            "a": self.number(2),
            "b": self.pick("0", "(uniform -1 1)"),
            "n": self.whole(1),
            "m": "(random 4)",
            "flag": self.test(1),
            "cells": self.pick("(make-array 3)", f"(vector 1 {self.number(1)} 0.5)"),
            "line": "(make-list 3 :initial-element 0)",
        }
        is_discrete = self.pick(True, False)
        self.variables += ["a", "b", "a", "b", "n", *(["action"] if is_discrete else ["u", "v"])]
        self.wholes += ["n", "m", *(["action"] if is_discrete else [])]
        self.flags, self.has_state = ["flag", "(not flag)"], True
        functions = []
        for index, write in enumerate([self.number, self.test]):
            functions.append(f"(defun f{index} (p) {self.within(['p'], write, 2)})")
            self.functions.append((f"f{index}", 1, write))
        push = "(incf a (- action 1))" if is_discrete else "(incf a (- u v))"
        everything = "a b n m (if flag 1 0) (aref cells 0) (aref cells 2) (third line)"
        clauses = [
            lifetime,
            f"(:state {' '.join(f'({name} {form})' for name, form in starts.items())})",
            f"(:observations a n flag (seen {self.number(2)} -2 3.5))",
            "(:actions left stay right)" if is_discrete else "(:controls (u -1 1) (v 0 2.5))",
            f"(:step {push} {' '.join(self.statement(2) for _ in range(self.pick(0, 1, 2, 3)))})",
            self.pick("", f"(:rates *gain* (a b) (b {self.number(2)}))"),
            f"(:reward (+ {everything} {self.number(1)}))",
            self.pick("", f"(:done (and (> steps 1) {self.test(1)}))"),
        ]
        return "\n".join([PREAMBLE, *functions, "(defworld w", *clauses, ")"])
