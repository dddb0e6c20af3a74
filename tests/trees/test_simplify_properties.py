"""On random trees: never larger, idempotent, the same options, and the same lifetime."""

import math
from contextlib import suppress
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import maze, maze_rows, maze_trees, program

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.ir.interface import Variable
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.settings import Settings
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import size
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.trees.simplify import simplify, simplify_form
from sexp_rgp.worlds.world import RUNNING, World

CONSTANTS = [-1, -0.5, -0.0, 0, 0.0, 0.1, 0.5, 1, 1.0, 2]
LEARNING = st.fixed_dictionaries(
    {
        "free_trials": st.sampled_from([0, 3]),
        "epsilon": st.sampled_from([0, 0.2]),
        "backup_every": st.sampled_from([0, 1]),
        "multiple_episodes": st.sampled_from(["mandatory", "optional"]),
        "max_steps": st.just(15),
    }
)


class Puck(World):
    """A puck pushed along a line: real observations, and a real control."""

    name = base = "puck"
    observations = (Variable("p", -1.0, 1.0), Variable("v", -math.inf, math.inf))
    controls = (Variable("force", -2.0, 2.0),)
    settings = Settings(max_steps=15, free_trials=2)

    def simulator(self):
        return Puck()

    def reset(self, seed, episode):
        self.p, self.v = Random(seed + episode).uniform(-1, 1), 0.0

    def observe(self, observation):
        observation[:] = self.p, self.v

    def step(self, action):
        self.v += 0.3 * action[0]
        self.p = min(1.0, max(-1.0, self.p + self.v))
        return -abs(self.p), RUNNING

    def state_index(self):
        return -1

    def fitness(self, total_reward, steps, episodes):
        return total_reward / episodes


def generated(grammar, start, depth):
    """Random text from a grammar. K, V and F are atoms, and no first way recurs."""

    def text(random, kind, depth):
        ways = grammar[kind]
        parts = (
            random.choice(ways if depth > 0 or kind in "KVF" else ways[:1])
            .replace(")", " )")
            .split()
        )
        return " ".join(text(random, p, depth - 1) if p in grammar else p for p in parts)

    grammar = {kind: ways.split("|") for kind, ways in grammar.items()}
    grammar["K"] = [str(constant) for constant in CONSTANTS]
    return st.integers(0, 2**32).map(lambda seed: text(Random(seed), start, depth))


NUMBER = "V|V|K|K|(+ N N)|(- N N)|(* K N)|(* N N)|(- N)|(abs N)|(min N N)|(/ N 2)|(+ K K N)"
TEST = "(< V K)|(>= V K)|(> K V)|(<= N K)|(= V K)|(< N N)|(and B B)|(or B B)|(not B)"
REAL_TREES = generated(
    {
        "A": "(act K)|(act N)|(choice A A)|(choice A)|(if B A A)|(if B A A)|(if B A A)|(if B A A)",
        "B": TEST + "|(between K V K)",
        "N": NUMBER,
        "V": "p|v",
    },
    "A",
    6,
)
LISP = generated(
    {
        "E": "F|N|B|(if E E E)|(if B E E)|(if E E)|(and E E E)|(or E E)|(not E)|(note E)|t|nil"
        "|(cond ( E E) ( E) ( t E))|(when E E E)|(unless B E)|(progn E E)|(list E E)"
        "|(let ( ( a N)) E)|(progn (setq b N) E)|(funcall (lambda ( a) E) N)",
        "F": "p|q",
        "B": TEST + "|(<= K V K)|(/= V K)",
        "N": NUMBER + "|(note N)",
        "V": "a|b",
    },
    "E",
    5,
)


def history(text, world, seed):
    lifetime = live(text, world, seed)
    episodes = [(e.steps, e.total, e.terminated) for e in lifetime.episodes]
    learned = sorted(
        c.values for c in lifetime.phenotype.choices if len(set(c.options)) > 1 and c.visits
    )
    chance = lifetime.phenotype.learner.table.stream[0] if learned else None
    return lifetime.fitness, episodes, learned, chance


def check(text, world, states, seed):
    original = program(text)
    result = simplify(original, world)
    assert result.notes == ()
    assert result.after == size(result.program.controller) <= size(original.controller)
    assert result.before - sum(step.before - step.after for step in result.steps) == result.after
    assert simplify(result.program, world).program.text() == result.program.text()
    before, after = Phenotype(original, world), Phenotype(result.program, world)
    assert [before.options_at(s) for s in states] == [after.options_at(s) for s in states]
    old, new = history(original, world, seed), history(result.program, world, seed)
    assert old[:2] == new[:2]
    # A choice among equal options may have gone; any that is left has learned the very same.
    assert not new[2] or old == new
    return result


@settings(max_examples=120)
@given(
    maze_trees() | maze_trees(inner_choices=True),
    maze_rows("....##*D"),
    LEARNING,
    st.integers(0, 99),
)
def test_in_mazes(text, rows, learning, seed):
    world = maze(rows, **learning)
    check(text, world, list(product(range(world.grid.width), range(world.grid.height))), seed)


def near(constants):
    return sorted({math.nextafter(c, way) for c in constants for way in (-9, c, 9)})


REAL_STATES = Random(0).sample(
    list(product([p for p in near(CONSTANTS) if abs(p) <= 1], near(CONSTANTS))), 40
)


@settings(max_examples=100)
@given(REAL_TREES, st.integers(0, 99))
def test_with_real_observations(text, seed):
    check(text, Puck(), REAL_STATES, seed)


@settings(max_examples=40)
@given(REAL_TREES)
def test_minimal_with_real_observations(text):
    original, world = program(text), Puck()
    result = simplify(original, world, minimal=True, budget=50_000)
    assert result.after <= simplify(original, world).after
    before, after = Phenotype(original, world), Phenotype(result.program, world)
    assert [before.options_at(s) for s in REAL_STATES] == [after.options_at(s) for s in REAL_STATES]


def actions(source, world, states):
    """What one controller does in these states in turn, up to its first error."""
    phenotype = Phenotype(source.unshared(), world)
    with suppress(RgpError):
        for state in states:
            yield phenotype.act(state)


FIELD = maze("....G ..... ..... S....")
MIXED = {
    "P": "A|(defun nf ( V) N) (defun af ( y) A) C",
    "C": "(af N)|(if (< (nf N) Q) C C)|(cond ( B C) ( t A))",
    "A": "(mvn)|(mve)|(act 1)|(if B A A)|(if B A A)|(cond ( B A) ( B A) ( t A))"
    "|(let ( ( V N)) A)|(progn (if B A) A)|(progn N A)",
    "B": TEST + "|(between N N N)|(< V Q)|(= N Q)|(if B B)",
    "N": NUMBER + "|Q|Q|(/ N 10)|(/ N N)|(min N)|(if B N N)|(let ( ( V N)) N)",
    "Q": "3/10|-1/2|0.3|10|10.0|1e300|-1e300|9007199254740993|9007199254740992.0",
    "V": "x|y|obs-0",
}
REMEMBERING = {
    **MIXED,
    "P": "(defvar *n* 0) (defun bump ( c) (incf (elt c 0))) (defun peek () *n*)"
    " (defmacro tick () (list 'bump (list 'quote (list 0)))) A",
    "A": "(mvn)|(mve)|(if B A A)|(if B A A)|(if B D D)|(if B D (if B D A))|(progn N A)",
    "D": "(if (< (bump '( 0)) 3) (act 0) (act 1))|(act (mod (bump #( 0)) 4))|(act (mod (tick) 4))",
    "N": NUMBER + "|(incf *n*)|(setq *n* N)|(peek)|(random 3)|(tick)",
    "V": "x|y|*n*",
}


def check_actions(text, minimal=False):
    result = simplify(program(text), FIELD, minimal=minimal, budget=20_000)
    assert not any("not applied" in note for note in result.notes)
    states = FIELD.states() * 2
    before = list(actions(program(text), FIELD, states))
    assert list(actions(result.program, FIELD, states))[: len(before)] == before
    return result


@settings(max_examples=150)
@given(generated(MIXED, "P", 5))
def test_with_mixed_numbers_and_bindings(text):
    check_actions(text)


@settings(max_examples=100)
@given(generated(REMEMBERING, "P", 4).filter(lambda text: "(bump '" in text), st.booleans())
def test_with_memory(text, minimal):
    check_actions(text, minimal)


def test_dropping_a_let_gives_an_observation_its_bounds_back():
    text = "(if (< x 1) (if (< x 0) (mve) (mvw)) (if (= x 0.1) (let ((x y)) (mve)) (mvs)))"
    result = check_actions(text)
    assert write(result.form) == "(if (< x 1) (mvw) (mvs))"
    assert result.check.verdict == "proven"


@pytest.mark.parametrize("minimal", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "(defun f (c) (act (mod (incf (car c)) 4))) (if (< x 1) (f '(0)) (f '(0)))",
        "(defun f (c) (act (mod (incf (aref c 0)) 4))) (if (< x 1) (f #(0)) (f #(0)))",
        "(defun g () (progn (* 1e300 y y 1e300) t)) (if (ignore-errors (g)) (mvn) (mve))",
        "(defvar *n* 0) (defun f () 1) (setf (symbol-function 'f) (lambda () (incf *n*)))"
        " (progn (f) (act (mod *n* 4)))",
        "(defvar *k* (funcall 'random 4)) (if (< x 9) (act *k*) (mvn))",
    ],
)
def test_hidden_state_and_caught_errors_are_kept(text, minimal):
    assert check_actions(text, minimal).after > 1


def test_a_table_that_is_changed_as_the_file_loads_is_changed_once():
    text = "(defvar *k* '(0)) (incf (car *k*)) (act (car *k*))"
    assert write(simplify(program(text), FIELD, minimal=True).form) == f"({FIELD.actions[1]})"


def values(form):
    """The form's value and effects for several values of its variables."""
    lisp = Interpreter()
    lisp.evaluate(read("(defvar *notes* nil)"))
    lisp.evaluate(read("(defun note (value) (push value *notes*) value)"))
    text = f"(lambda (a b p q) (setq *notes* nil) (list {write(form)} *notes*))"
    function, random = lisp.evaluate(read(text)), Random(0)
    for _ in range(12):
        numbers, flags = random.choices(CONSTANTS, k=2), random.choices([None, read("t"), 7], k=2)
        try:
            yield write(lisp.call(function, *numbers, *flags))
        except RgpError as error:
            yield error.message


@settings(max_examples=150)
@given(LISP)
def test_in_any_lisp(text):
    result = simplify_form(read(text))
    assert result.notes == ()
    assert result.before - sum(step.before - step.after for step in result.steps) == result.after
    assert list(values(result.form)) == list(values(read(text)))
    assert write(simplify_form(result.form).form) == write(result.form)
