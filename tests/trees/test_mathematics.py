"""The infix export, worked out step by step against the interpreter; and LaTeX and DOT."""

import ast
import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from random_programs import MemoryWriter
from small_worlds import Thrust
from support import program, rgp

import sexp_rgp
from sexp_rgp import RgpError
from sexp_rgp import operators as op
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.trees.export.equations import to_infix

SEEDS = 40
PID = """(in-world "motor") (defparameter *kp* 0.5)
(let ((e (- setpoint tacho)))
  (act (+ (* *kp* e) (* 3e-5 (integral e 150)) (* -0.1 (delta tacho)))))"""
ODD = r"""(defun |\\input{x}$| (a_b |%é中θ^~|) (/ (- a_b) (expt |%é中θ^~| 1/3)))
(defstate |a&#b| nil)
(if (setf |a&#b| (or |a&#b| (/= (|\\input{x}$| x 2) (sqrt (floor |}y|)))))
    (choice (|go_<b>|) (if (< (abs (smooth 0.1 x)) pi) (stay) (randmove)))
    (act (previous 1e-9)))"""
FUNCTIONS = {
    "sin": math.sin,
    "tanh": math.tanh,
    "sqrt": math.sqrt,
    "clip": op.BY_NAME["clip"].rules[3].meaning,
    "mod": lambda a, b: a % b,
    "true": True,
    "false": False,
}


class Unset(float):
    """The last value of a cell that no step has reached yet."""


class LastOption(ast.NodeTransformer):
    def visit_Call(self, call):
        self.generic_visit(call)
        return call.args[-1] if call.func.id in ("choice", "option") else call


class Reader:
    """Knows only the text."""

    def __init__(self, text):
        self.rights, self.starts, self.last, self.now = {}, {}, {}, {}
        text = re.sub(r"  \((in a life|t0 is).*|where\n", "", text)
        for left, right in re.findall(r"(?m)^ {0,2}(\S[^=]*) = (.*(?:\n {4}.*)*)", text):
            name, mark, parameters = re.match(r"(\w+)(\[.*\])?(?:\((.*)\))?", left).groups()
            code = compile(
                LastOption().visit(ast.parse(self.python(right), mode="eval")), left, "eval"
            )
            (self.starts if mark == "[-1]" else self.rights)[name] = code, parameters

    def python(self, right):
        right = re.sub(r"(.*\S)  +(?:else )?if (.*)", r"(\1) if (\2) else", right)
        right = re.sub(r"(\w+)\[t-1\]", r"before('\1')", right.replace("  otherwise", ""))
        right = re.sub(r"\|([^|]*)\|", r"abs(\1)", re.sub(r"\[(t|0|t0)\]", "", right))
        return f"({right.replace('^', '**').replace(' = ', ' == ')})"

    def __getitem__(self, name):
        if name not in self.now and name in self.rights:
            code, parameters = self.rights[name]
            if parameters:
                return lambda *values: self.value(
                    code, zip(parameters.split(", "), values, strict=True)
                )
            self.now[name] = self.value(code)
        return self.now[name]

    def value(self, code, arguments=()):
        given = dict(arguments)
        known = self.now.keys() | self.rights.keys()
        scope = Scope(
            lambda name: given[name] if name in given or name not in known else self[name]
        )
        try:
            return eval(code, {**FUNCTIONS, "before": self.before}, scope)
        except (ArithmeticError, ValueError):  # on a path that the interpreter does not take
            return math.nan

    def before(self, name):
        if name in self.last:
            return self.last[name]
        start = Unset(self.value(self.starts[name][0]))
        start.name = name
        return start

    def step(self, inputs, outputs):
        self.now = dict(inputs)
        results = [self[name] for name in outputs]
        kept = {name: self[name] for name in self.starts}
        self.last |= {k: v for k, v in kept.items() if getattr(v, "name", None) != k}
        return results


class Scope:
    def __init__(self, look_up):
        self.look_up = look_up

    def __getitem__(self, name):
        return self.look_up(name)


def test_the_equations_give_the_interpreter_s_controls():
    world, compared = Thrust(), 0
    inputs, outputs = ([one.name for one in each] for each in (world.observations, world.controls))
    for seed in range(SEEDS):
        writer = MemoryWriter(world, seed)
        written = program(writer.program())
        reader, phenotype = Reader(to_infix(written, world)), Phenotype(written, world)
        phenotype.learner.script = lambda choice: len(choice.options) - 1
        for step in range(8):
            state = tuple(writer.random.gauss(0, 2) for _ in inputs)
            try:
                action = phenotype.act(state)
            except RgpError:
                break
            worked_out = reader.step({"t": step, **dict(zip(inputs, state, strict=True))}, outputs)
            assert worked_out == pytest.approx(action), (seed, step)
            compared += 1
    assert compared > 4 * SEEDS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            PID,
            """volts = clip(u, -12, 12)
            where
            u = kp * e + 3e-5 * I[t] - 0.1 * (tacho[t] - tacho[t-1])
            e = setpoint - tacho[t]
            I[t] = clip(I[t-1] + e, -150, 150)
            I[-1] = 0
            tacho[-1] = tacho[0]
            kp = 0.5""",
        ),
        (
            "(cond ((in-region 1 1 0 3) (mvn)) ((not (> x-ray 1)) (brake)) (t (pickmove)))",
            """action = move-north if x = 1 and 0 <= y <= 3
            brake else if not (x_ray > 1)
            choice(any action) otherwise""",
        ),
        (
            "(defun f (x) (* x x y)) (act (- (f (- a b)) (- a) (/ a (* b c)) (expt -2 (+ a 1))))",
            """action = act(f(a - b) + a - a / (b * c) - (-2)^(a + 1))
            where
            f(x) = x^2 * y""",
        ),
    ],
)
def test_infix(text, expected):
    assert sexp_rgp.export(sexp_rgp.parse(text), to="infix").split() == expected.split()


def test_a_large_tree_stays_within_the_page():
    lines = rgp("export", "figure-8-evolved", "--to", "infix").stdout.splitlines()
    assert len(lines) > 40 and max(map(len, lines)) <= 100


def test_what_needs_the_interpreter_is_refused_by_place():
    with pytest.raises(RgpError, match="1:8: error: `dotimes`"):
        sexp_rgp.export(sexp_rgp.parse("(progn (dotimes (i 3) i) (mvn))"), to="latex")


def test_names_stay_text_in_latex():
    text = sexp_rgp.export(sexp_rgp.parse(ODD), to="latex")
    assert r"{{\backslash}input\{x\}\$}" in text and r"\mathit{A\&\#B}[t-1]" in text
    assert text.isascii() and r"\input" not in text.lower()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_and_fits_the_page():
    programs = sexp_rgp.parse(PID), sexp_rgp.parse(ODD), "lunar-lander-champion", "figure-8-evolved"
    body = "".join(sexp_rgp.export(one, to="latex") for one in programs)
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    Path("a.tex").write_text(f"{start}\n{body}\\end{{document}}")
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "a.tex"], text=True, input="")
    assert log.count("Overfull") == 1  # the function with the odd names


def test_a_drawing_has_the_same_notation_and_the_program_s_name():
    drawing = sexp_rgp.export("cartpole-champion", to="dot")
    assert 'label="cartpole-champion"' in drawing and '"spin + 4.3 * angle > 0.003"' in drawing
    lost = sexp_rgp.parse(PID.replace('"motor"', '"gym:gone:Lost-v0"'))
    assert "I[t] = clip(I[t-1] + e, -150, 150)" in sexp_rgp.export(lost, to="dot")
