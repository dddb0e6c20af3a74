import math
from bisect import bisect
from functools import cache
from itertools import combinations_with_replacement, product
from random import Random

import pytest
from hypothesis import given, settings
from support import maze, maze_rows, maze_trees, program

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import call, size
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.trees.equivalence import compare
from sexp_rgp.trees.minimal.states import tree_from_table
from sexp_rgp.trees.simplify import simplify, simplify_form
from sexp_rgp.worlds.catalog import open_world


def field(side):
    return maze(
        " ".join(["." * (side - 1) + "G", *["." * side] * (side - 2), "S" + "." * (side - 1)])
    )


def tree_for(table, world, **options):
    """The tree for a table of sets of actions, after running it in every state."""
    leaves = [call(action) for action in world.actions]
    forms = {state: [leaves[action] for action in actions] for state, actions in table.items()}
    tree, proven = tree_from_table(forms, world, **options)
    phenotype = Phenotype(Program.of(tree), world)
    assert all(phenotype.act(state) in actions for state, actions in table.items())
    return size(tree), proven


def least_size(table, side):
    """The size of the smallest tree of single tests, by trying them all."""
    tests = {}
    for (x1, x2), (y1, y2) in product(combinations_with_replacement(range(side), 2), repeat=2):
        cut = [(a, b) for a, b in ((x1, x2), (y1, y2)) if (a, b) != (0, side - 1)]
        simple = len(cut) == 1 and (cut[0][0] in (0, cut[0][1]) or cut[0][1] == side - 1)
        held = frozenset((x, y) for x, y in table if x1 <= x <= x2 and y1 <= y <= y2)
        tests[held] = min(tests.get(held, 5), 3 + len(cut) - simple)

    @cache
    def least(states):
        if set.intersection(*(table[state] for state in states)):
            return 1
        splits = ((cost, states & held, states - held) for held, cost in tests.items())
        return min(1 + cost + least(a) + least(b) for cost, a, b in splits if a and b)

    return least(frozenset(table))


@pytest.mark.parametrize("seed", range(30))
def test_proven_least_is_true(seed):
    random = Random(seed)
    states = random.sample(list(product(range(5), repeat=2)), random.randint(1, 10))
    table = {state: set(random.choices(range(4), k=1 + seed % 2)) for state in states}
    nodes, proven = tree_for(table, field(5))
    assert proven
    assert nodes <= least_size(table, 5)


def test_more_work_finds_a_smaller_tree():
    random = Random(0)
    table = {state: {random.randrange(3)} for state in product(range(9), repeat=2)}
    greedy, better = (tree_for(table, field(9), budget=budget) for budget in (0, 300_000))
    assert better[0] < greedy[0]
    assert not greedy[1]
    assert not better[1]


def test_a_large_table_with_a_simple_shape_gets_a_small_tree():
    def action(x, y):
        return 0 if 5 <= x <= 30 and 8 <= y <= 12 else 1 if x < 20 else 2

    table = {state: {action(*state)} for state in product(range(40), repeat=2)}
    assert tree_for(table, field(40))[0] == 13


def test_a_large_table_with_no_shape_is_followed():
    random = Random(0)
    table = {state: {random.randrange(4)} for state in product(range(28), repeat=2)}
    assert not tree_for(table, field(28), budget=50_000)[1]


@pytest.mark.parametrize(
    "table", [{}, {(0, 0): []}, {(0,): "a"}, {(0.5, 0): "a"}, {(9, 0): "a"}, {(math.nan, 0): "a"}]
)
def test_a_bad_table_is_refused(table):
    with pytest.raises(RgpError):
        tree_from_table(table, field(3))


@settings(max_examples=40)
@given(maze_trees(inner_choices=True), maze_rows("....##*D"))
def test_the_options_are_the_same_wherever_it_can_go(text, rows):
    original, world = program(text), maze(rows)
    result = simplify(original, world, minimal=True, budget=50_000)
    assert result.after <= simplify(original, world).after
    before, after = Phenotype(original, world), Phenotype(result.program, world)
    reached = world.starts()
    for state in reached:
        assert after.options_at(state) == before.options_at(state)
        reached += {s for a in after.options_at(state) for s in world.successors(state, a)} - {
            *reached
        }


def test_definitions_are_seen_through_and_dropped():
    text = """(defmacro go-if (test a b) `(if ,test ,a ,b))
              (defun low () (< (* y y) 1))
              (go-if (and (low) (< x 4)) (mve) (mvn))"""
    result = simplify(program(text), field(5), minimal=True)
    assert result.program.definitions == ()
    assert (result.after, result.proven_least, result.merged) == (6, True, False)


def test_a_controller_with_a_memory_is_not_tabulated():
    text = "(defvar *n* 0) (if (evenp (incf *n*)) (mve) (mvn))"
    result = simplify(program(text), field(5), minimal=True)
    assert (result.program.text(), result.proven_least) == (text + "\n", False)
    assert "more than the state" in result.notes[1]


def test_with_no_world_other_tests_are_opaque():
    form = read("(if (< v 0.5) (if (< (* a b) 1) 1 2) (if (< (* a b) 1) 1 (if (< v 2) 2 3)))")
    result = simplify_form(form, minimal=True)
    assert write(result.form) == "(if (< (* a b) 1) 1 (if (< v 2) 2 3))"
    assert result.proven_least


def test_a_variable_drawn_at_random_is_not_tabulated():
    text = "(defvar *turn* (random 4)) (if (< x *turn*) (mve) (mvn))"
    assert simplify(program(text), field(5), minimal=True).program.text() == text + "\n"


def test_a_table_over_a_grid_holds_throughout_each_cell():
    world, random = open_world("mountain-car"), Random(0)
    edges = [[-0.9, -0.5, -0.1, 0.3], [-0.03, 0.0, 0.03]]
    table = {cell: random.randrange(3) for cell in product(range(5), range(4))}
    forms = {cell: call(world.actions[action]) for cell, action in table.items()}
    phenotype = Phenotype(Program.of(tree_from_table(forms, world, 100_000, edges).tree), world)
    near = [[math.nextafter(e, way) for e in each for way in (-9, e, 9)] for each in edges]
    for state in product(*near):
        assert phenotype.act(state) == table[tuple(map(bisect, edges, state))]


def test_a_racetrack_policy_keeps_its_cost():
    track, random = open_world("racetrack-narrow"), Random(0)
    table = {state: random.randrange(9) for state in track.states()}
    original = Program.of(
        tree_from_table(
            {s: call(track.actions[a]) for s, a in table.items() if s[1] < 3}, track, 0
        ).tree
    )
    result = simplify(original, track, minimal=True, budget=200_000)
    assert result.after < result.before / 2
    assert live(result.program, track, 0).cost == live(original, track, 0).cost


@settings(max_examples=60)
@given(maze_trees(inner_choices=True))
def test_with_no_world_it_is_the_same_at_every_real_number(text):
    result = simplify_form(read(text), minimal=True, budget=20_000)
    assert result.after <= simplify_form(read(text)).after
    assert compare(read(text), result.form).same
