"""`simplify --algebraic` beside SymPy's `simplify`, on trees that DEAP and gplearn evolve.

Both keep protected operators: SymPy has them as undefined functions. Sizes are in operators and
atoms, without definitions. SymPy's signs and reciprocals are counted as generously as Lisp could
write them. Times are CPU time, from the parsed tree, with both libraries loaded and warm.

Run: python benchmarks/algebra.py [TREES]
"""

import math
import operator
import random
import signal
import sys
import time
from functools import partial
from statistics import median

import numpy as np
import sympy
from deap import algorithms, base, creator, gp, tools
from gplearn.genetic import SymbolicRegressor

from sexp_rgp.syntax.forms import size
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.importing.programs import import_program
from sexp_rgp.trees.simplify import simplify

PATIENCE = 2.0  # seconds for SymPy on one tree, after which its unsimplified expression counts
POINTS = np.random.default_rng(0).uniform(-1, 1, (20, 2))
TARGETS = POINTS[:, 0] ** 3 + POINTS[:, 0] * POINTS[:, 1] - POINTS[:, 1] ** 2 + 0.5
EXACT = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "neg": operator.neg}

creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)


def deap_toolbox():
    """The primitives and variation of DEAP's own example of symbolic regression."""
    primitives = gp.PrimitiveSet("main", 2)
    for name, function in EXACT.items():
        primitives.addPrimitive(function, 1 if name == "neg" else 2, name)
    primitives.addPrimitive(lambda a, b: a / b if b else 1, 2, "protectedDiv")
    primitives.addPrimitive(math.cos, 1)
    primitives.addPrimitive(math.sin, 1)
    primitives.addEphemeralConstant("constant", partial(random.randint, -1, 1))
    cases = list(zip(POINTS.tolist(), TARGETS.tolist(), strict=True))

    def error(tree):
        function = gp.compile(tree, primitives)
        return (sum(abs(function(*point) - target) for point, target in cases),)

    toolbox = base.Toolbox()
    toolbox.register("tree", lambda: creator.Tree(gp.genHalfAndHalf(primitives, 1, 2)))
    toolbox.register("evaluate", error)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register(
        "mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=primitives
    )
    return toolbox


def by_deap(toolbox, seed):
    random.seed(seed)
    population = [toolbox.tree() for _ in range(100)]
    algorithms.eaSimple(population, toolbox, 0.5, 0.1, 40, verbose=False)
    return str(tools.selBest(population, 1)[0])


def by_gplearn(seed):
    """Its default primitives, with a tenth of its default parsimony."""
    model = SymbolicRegressor(
        population_size=100, generations=20, parsimony_coefficient=1e-4, random_state=seed
    )
    return str(model.fit(POINTS, TARGETS))


def sympy_size(expression):
    if expression.is_Atom:
        return 1
    if expression.is_Pow and expression.exp == -1:
        return 2 + sympy_size(expression.base)
    parts = expression.args
    if expression.is_Add:
        parts = [-part if part.could_extract_minus_sign() else part for part in parts]
    if expression.is_Mul:
        parts = [p.base if p.is_Pow and p.exp == -1 else p for p in parts if p != -1]
    return 1 + sum(map(sympy_size, parts))


def built(tree):
    if tree.is_Atom:
        return tree
    return EXACT.get(tree.func.__name__, tree.func)(*map(built, tree.args))


def give_up(*_):
    raise KeyboardInterrupt  # which SymPy catches nowhere


def with_sympy(text):
    """The size, the seconds, and whether it finished."""
    protected = {name: sympy.Function(name) for name in ("div", "protectedDiv")}
    parsed = sympy.sympify(text, protected | {name: sympy.Function(name) for name in EXACT})
    start, finished = time.process_time(), True
    expression = built(parsed)  # SymPy collects like terms as it builds
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    try:
        expression = sympy.simplify(expression)
    except KeyboardInterrupt:
        finished = False
    signal.setitimer(signal.ITIMER_PROF, 0)
    return sympy_size(expression), time.process_time() - start, finished


def with_rgp(text, tool):
    """The size before and after, and the seconds, which include the check."""
    program = import_program(Source("tree", text), tool=tool).program
    start = time.process_time()
    result = simplify(program, None, algebraic=True)
    return size(program.controller), size(result.form), time.process_time() - start


def main(count):
    signal.signal(signal.SIGPROF, give_up)
    warm_up = "add(mul(X0, sin(X0)), div(X0, add(X1, X1)))"
    with_rgp(warm_up, "gplearn")
    with_sympy(warm_up)
    for tool, evolve in (("deap", partial(by_deap, deap_toolbox())), ("gplearn", by_gplearn)):
        texts = [evolve(seed) for seed in range(count)]
        before, ours, our_times = zip(*(with_rgp(text, tool) for text in texts), strict=True)
        theirs, their_times, finished = zip(*map(with_sympy, texts), strict=True)
        print(f"{count} trees from {tool}, of median size {median(before):g}")
        for name, sizes, times in (("rgp", ours, our_times), ("SymPy", theirs, their_times)):
            taken = f"median {1000 * median(times):6.1f} ms, in all {sum(times):.2f} s"
            print(f"  {name:<6} median size {median(sizes):>5g}, {taken}")
        smaller, larger = (sum(map(order, ours, theirs)) for order in (operator.lt, operator.gt))
        print(f"  ours is smaller on {smaller} and larger on {larger}", end="; ")
        print(f"SymPy was stopped on {finished.count(False)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 15)
