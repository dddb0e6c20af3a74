"""Other tools' trees. RGP_TREES=1000 checks that many from each real tool, in place of a few."""

import io
import math
import operator
import os
import random
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import sexp_rgp as rgp
from sexp_rgp.cli.app import app
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.repl.starting import start
from sexp_rgp.search.tuning.parameters import parameters_of
from sexp_rgp.syntax.forms import T, call, from_items
from sexp_rgp.syntax.printer import write

TREES = int(os.environ.get("RGP_TREES", "8"))
# Protected operators turn at zero and at 0.001.
ROWS = np.vstack(
    [np.random.default_rng(0).normal(0, 2, (5, 3)), [[0, 0, 1], [0.001, -0.0005, -0.002]]]
)
ECJ = """Generation: 0
Tree 0:
 (+ x x)

Best Individual of Run:
Subpopulation 0:
Evaluated: true
Fitness: Standardized=0.0 Adjusted=1.0 Hits=20
Tree 0:
 (+ (rlog x) (% 6.0E-1 (- x
     -2)))
"""
LIL_GP = """=== BEST-OF-RUN ===
              generation: 14
                   nodes: 5
TOP 2 INDIVIDUALS (in order):

-- #1 --
                    hits: 20
             raw fitness: 0.0000
TREE:
 (+ (rlog X)
    (/ 0.60000 (- X -2)))

-- #2 --
                    hits: 3
TREE:
 X
"""
DECISIONS = """|--- Angle <= 0.01
|   |--- class: 0
|--- Angle >  0.01
|   |--- weights: [1.00, 9.00] class: 1
"""


def values_of(formula, names, rows):
    """By the interpreter."""
    lisp = Interpreter(io.StringIO())
    for definition in formula.program.definitions:
        lisp.evaluate(definition, None)
    found = []
    for row in rows:
        pairs = from_items(call(name.lower(), float(x)) for name, x in zip(names, row, strict=True))
        value = lisp.evaluate(call("let", pairs, formula.program.controller), None)
        found.append(float(value is T) if value in (T, None) else float(value))
    return found


def assert_keeps_values(text, names, rows, expected):
    """Gives the simplified formula."""
    imported = rgp.import_tree(text)
    simplified, module = rgp.simplify(imported), {}
    exec(rgp.export(simplified, to="python"), module)
    close = pytest.approx(list(map(float, expected)), rel=1e-7, abs=1e-9)
    assert values_of(imported, names, rows) == close, text
    assert values_of(simplified, names, rows) == close, text
    assert [module["act"](row)[0] for row in rows] == close, text
    return simplified


def protectedDiv(left, right):
    return left / right if right else 1


def if_then_else(test, then, otherwise):
    return then if test else otherwise


def deap_primitives(count):
    gp = pytest.importorskip("deap.gp")
    primitives = gp.PrimitiveSet("main", count)
    for function in (operator.add, operator.sub, operator.mul, protectedDiv, operator.lt, max):
        primitives.addPrimitive(function, 2)
    for function in (operator.neg, operator.not_, math.cos, math.sin, abs):
        primitives.addPrimitive(function, 1)
    primitives.addPrimitive(if_then_else, 3)
    return gp, primitives


def deap_function(text, count):
    gp, primitives = deap_primitives(count)
    for name in ("le", "gt", "ge", "eq", "ne", "and_", "or_"):
        primitives.addPrimitive(getattr(operator, name), 2)
    return gp.compile(gp.PrimitiveTree.from_string(text, primitives), primitives)


def test_deaps_trees_keep_their_values_there_and_back():
    gp, primitives = deap_primitives(3)
    primitives.addEphemeralConstant("whole", partial(random.randint, -1, 2))
    primitives.addEphemeralConstant("real", partial(random.uniform, -1, 1))
    primitives.addTerminal(True)
    random.seed(0)
    rows = ROWS.tolist()
    for _ in range(TREES):
        tree = gp.PrimitiveTree(gp.genHalfAndHalf(primitives, 1, 5))
        function = gp.compile(tree, primitives)
        expected = [function(*row) for row in rows]
        simplified = assert_keeps_values(tree, ["ARG0", "ARG1", "ARG2"], rows, expected)
        back = deap_function(rgp.export(simplified, to="deap"), 3)
        assert [float(back(*row)) for row in rows] == pytest.approx(list(map(float, expected)))


def test_gplearns_trees_keep_their_values():
    genetic = pytest.importorskip("gplearn.genetic")
    names = ["add", "sub", "mul", "div", "sqrt", "log", "abs", "neg", "inv", "max", "min", "sin"]
    search = genetic.SymbolicRegressor(
        population_size=TREES, generations=1, function_set=[*names, "cos", "tan"], random_state=0
    )
    for tree in search.fit(ROWS, ROWS[:, 0])._programs[0]:
        # It prints three decimals.
        tree.program = [round(x, 3) if isinstance(x, float) else x for x in tree.program]
        assert_keeps_values(tree, ["X0", "X1", "X2"], ROWS, tree.execute(ROWS))


def test_scikit_learns_trees_keep_their_values():
    trees = pytest.importorskip("sklearn.tree")
    luck, names = np.random.default_rng(0), [f"feature_{index}" for index in range(3)]
    for seed in range(TREES):
        inputs, targets = luck.normal(size=(20, 3)), luck.normal(size=20)
        is_class = seed % 2
        kind = trees.DecisionTreeClassifier if is_class else trees.DecisionTreeRegressor
        tree = kind(max_depth=1 + seed % 6, random_state=seed)
        tree.fit(inputs, targets.round().astype(int) if is_class else targets)
        text = trees.export_text(
            tree, decimals=12, spacing=1 + seed % 4, show_weights=seed % 3 == 0
        )
        assert_keeps_values(text, names, inputs, tree.predict(inputs))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ECJ, [0.3, math.log(2) + 1]),
        (LIL_GP, [0.3, math.log(2) + 1]),
        ("(- x -1)", [1, -1]),
        ("(-x + 1)", [1, 3]),
        ("y = -x^2 + 2**-1 * |x - 1|", [0.5, -2.5]),
        ("8 / 2 / 2 - 1 - x", [1, 3]),
        ("np.sqrt(x + 6) if -3 < x < 0 else\u00a0\u22121.5e0", [-1.5, 2]),
        ("# A note\nf(a) = a * a\nk = 3\nf(x + k) +\n  1\n  - x", [10, 4]),
        ("add(np.float64(0.5), lt(x, -1))", [0.5, 1.5]),
        ("max(x-1, -2.000)", [-1, -2]),
        ("abs(x if x else 3)", [3, 2]),
        ("sqrt(min(x, -4.000))", [2, 2]),
        ("add(log(x), sqrt(div(-8.000, x)))", [1, math.log(2) + 2]),
    ],
)
def test_each_notation(text, expected):
    for saved in (text, "\ufeff" + text.replace("\n", " \r\n\r\n")):
        Path("tree.txt").write_bytes(saved.encode())
        found = values_of(rgp.import_tree("tree.txt"), ["x"], [[0], [-2]])
        assert found == pytest.approx(expected)


def test_names_keep_their_spelling_and_unknown_primitives_stay():
    imported = rgp.import_tree("myGate(protectedDiv(ARG0, mul(Speed, 1)), add(speed, T))")
    assert "`myGate` is unknown" in " ".join(imported.notes)
    simplified = rgp.simplify(imported)
    assert simplified.text.endswith("(myGate (protectedDiv ARG0 Speed) (+ speed_ T_))\n")
    assert (
        rgp.export(simplified, to="deap") == "myGate(protectedDiv(ARG0, Speed), add(speed_, T_))\n"
    )
    untyped = "if_then_else(ARG0, add(lt(ARG1, 0), 1), neg(-1))\n"
    assert rgp.export(rgp.import_tree(untyped), to="deap") == untyped
    spaced = rgp.import_tree("sub(petal width (cm), mean-radius)")
    assert spaced.text == "(- |petal width (cm)| mean-radius)\n"
    assert rgp.export(rgp.import_tree("mul(X0, X1)"), to="infix") == "value = X0 * X1\n"


@pytest.mark.parametrize(
    ("text", "world", "observation", "action"),
    [
        ("add(ARG2, ARG3)", "cartpole", [0, 0, 0.1, -0.05], 1),
        ("angle + spin < 0", "cartpole", [0, 0, 0.1, -0.05], 0),
        (DECISIONS, "cartpole", [0, 0, 0.1, 0], 1),
        (DECISIONS.replace("s: 1", "s: push_left"), "cartpole", [0, 0, 0.1, 0], None),
        ("cos-angle - 2 * sin_angle", "pendulum", [1, 0.25, 0], [0.5]),
        ("mul(X1, 20.000)", "mountain-car", [0, 0.04], 1),
        ("neg(ARG1)\n0.01\nARG1", "mountain-car", [0, 0.04], 2),
    ],
)
def test_a_formula_meets_a_world(text, world, observation, action):
    if action is None:
        text, action = text.replace("s: 0", "s: push_right"), 0
    assert np.array(rgp.import_tree(text, world)(observation)).tolist() == action
    if "-angle" not in text and "push" not in text and "\nARG1" not in text:
        later = rgp.load(rgp.import_tree(text), world)
        assert np.array(later(observation)).tolist() == action


@pytest.mark.parametrize("name", ["mountain-car-champion", "pendulum-champion"])
def test_our_own_infix_and_deap_read_back(name):
    original = rgp.load(name)
    rows = np.random.default_rng(0).uniform(-1, 1, (20, len(original.world.observations))) ** 3
    expected = np.ravel([original(row) for row in rows])
    for language in ("infix", "deap"):
        again = rgp.import_tree(rgp.export(original, to=language), original.world.name)
        assert np.ravel([again(row) for row in rows]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("add(ARG0, mul(ARG1, 2)", {}, r"1:23: .* \(1 `\)` missing\)"),
        ("Tree 0:\n (+ x (% x))", {}, "2:8: .* takes 2 arguments, not 1"),
        ("2x + 1", {}, "1:2: "),
        ("a = b + 1\nb = a", {}, "in terms of itself"),
        ("s[t] = s[t-1] + 1", {}, "recurrence"),
        (DECISIONS.replace("class: 0", "truncated branch of depth 3"), {}, "2:1: .*max_depth"),
        (DECISIONS.replace("s: 1", "s: 7").replace("Angle", "vel"), {"world": "mountain-car"}, "7"),
        ("x1 + x2", {"world": "cartpole"}, "--inputs x1=pos"),
        ("ARG4", {"world": "cartpole"}, "unknown variable `ARG4`"),
        ("x", {"world": "cartpole", "inputs": {"x": "angel"}}, "did you mean `angle`"),
        ("spin\nspin", {"world": "pendulum"}, "2 values, but pendulum has 1 control"),
        ("x\ny", {"tree": 3}, "no tree 3"),
        ("missing.txt", {}, "cannot read"),
        (" \n", {}, "no tree"),
    ],
)
def test_refusals(text, options, words):
    with pytest.raises(rgp.RgpError, match=words):
        rgp.import_tree(text, **options)


def test_tuning_leaves_the_tools_meanings_alone():
    imported = rgp.import_tree("div(log(X0), 2.500)", "pendulum")
    assert [one.value for one in parameters_of(imported.program, imported.world)] == [2.5]


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["rgp", *words])
    with pytest.raises(SystemExit) as ending:
        app("rgp")
    return ending.value.code


@pytest.mark.parametrize("text", ["sin(X0)", "add(x, 1)", "((x * sin(y)) / 2)", ECJ, DECISIONS])
def test_other_commands_name_import(text, monkeypatch):
    Path("tree.txt").write_text(text)
    for words in (
        "simplify",
        "export",
        "diff tree.txt",
        "run -w cartpole",
        "evolve cartpole --from",
    ):
        with pytest.raises(rgp.RgpError, match="`rgp import`"):
            command(monkeypatch, *words.split(), "tree.txt")


def test_the_command_and_the_prompt(monkeypatch, capsys):
    Path("tree.txt").write_text("(% x 2.0)")
    assert command(monkeypatch, "import", "tree.txt", "-w", "cartpole", "--inputs", "x=angle") == 0
    printed = capsys.readouterr()
    assert "read as ECJ" in printed.err
    assert write(rgp.parse(printed.out).program.controller) == (
        "(let ((x angle)) (if (> (% x 2.0) 0.0) (push-right) (push-left)))"
    )
    Path("formula.sexp").write_text(rgp.import_tree("tree.txt").text)
    again = rgp.import_tree("formula.sexp", "cartpole", inputs={"x": "angle"})
    assert again.text == printed.out
    typed = """(import "tree.txt") (% 1 0) (in-world "cartpole")
               (import "tree.txt" :inputs "x=angle") (export :to :deap)"""
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    assert start([], None, 0, {})
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["(% x 2.0)", "1"]
    assert "if_then_else(gt(protectedDiv(x, 2.0), 0.0), 1, 0)" in lines
