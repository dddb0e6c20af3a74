"""The compiled engine against the closures, and the laws of typed variation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import maze, maze_rows, maze_trees, program

from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.program import Program
from sexp_rgp.engine import kernels
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import join_trees
from sexp_rgp.engine.population import genomes, packed
from sexp_rgp.engine.rollouts import Round, new_buffers
from sexp_rgp.engine.translation import engine_genome, from_genome, written
from sexp_rgp.randomness import LIFETIME, derive
from sexp_rgp.search.job import new_job
from sexp_rgp.search.paper.search import PaperSearch
from sexp_rgp.search.snapshots import trees_in
from sexp_rgp.syntax.forms import depth, size
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.catalog import open_world

lifetime_settings = st.fixed_dictionaries(
    {
        "episodes": st.integers(1, 4),
        "max_steps": st.integers(1, 25),
        "free_trials": st.integers(0, 6),
        "min_loop": st.integers(0, 8),
        "lambda": st.sampled_from([0, 0.5, 0.9]),
        "epsilon": st.sampled_from([0, 0.2]),
        "backup_every": st.integers(0, 2),
        "backup_sweeps": st.integers(1, 2),
        "random_start": st.booleans(),
        "multiple_episodes": st.sampled_from(["mandatory", "optional"]),
        "p_o": st.sampled_from([0, 0.5, 1]),
        "t_u": st.integers(1, 3),
    }
)


def to_form(genome, world):
    return written(from_genome(genome), world)


def learned(table):
    """The values of the qstates that were visited, in an order that both speeds share."""
    rows = table.qstates[: table.status[0]["qstates"]]
    return sorted(
        (int(row["visits"]), table.saps["value"][row["first_sap"] :][: row["options"]].tobytes())
        for row in rows
        if row["visits"]
    )


@settings(max_examples=300)
@given(maze_trees(inner_choices=True), maze_rows("....##*D"), lifetime_settings, st.integers(0, 99))
def test_closures_and_engine_live_the_same_lifetime(tree, rows, changes, seed):
    world, controller = maze(rows, **changes), program(tree)
    closures = live(controller, world, derive(seed, 0))
    population, buffers = packed([engine_genome(controller, world)]), new_buffers(world, 500)
    kernels.score(buffers, Round(seed, 1.0), population, 0, 1)

    (outcome,) = population.outcomes
    assert outcome["fitness"] == closures.fitness
    visited = [choice for choice in closures.phenotype.choices if choice.visits]
    assert outcome["active_choices"] == len(visited)
    assert outcome["active_options"] == sum(len(choice.options) for choice in visited)
    if not outcome["hard_wired"]:
        assert outcome["steps_taken"] == closures.steps
        assert learned(buffers.agent.qtable) == learned(closures.phenotype.learner.table)
    coded = engine_genome(back_code(closures.phenotype), world)
    again = engine_genome(Program.of(to_form(genomes(population)[0], world)), world)
    assert write(to_form(again, world)).replace("choice-1", "choice") == write(
        to_form(coded, world)
    ).replace("choice-1", "choice")


@pytest.mark.parametrize("bounds", [range(-1, 25), np.arange(-3, 50) / 2], ids=["whole", "halves"])
def test_a_memo_that_spreads_is_what_the_tree_offers_in_each_cell(bounds):
    rng, width, height = np.random.default_rng(0), 23, 12
    rows = " ".join(["G".ljust(width, ".")] + ["." * width] * 10 + ["S".center(width, ".")])
    world = maze(rows, episodes=2, max_steps=40, random_start=True)
    buffers, spread = new_buffers(world, 500), 0
    moves = ["(move-east)", "(move-west)", "(move-north)", "(move-south)"]

    def tree(depth):
        """Its text, and its action in each cell."""
        if depth == 0:
            action = rng.integers(4)
            return moves[action], np.full((height, width), action)
        (x1, x2), (y1, y2) = np.sort(rng.choice(bounds, (2, 2))).tolist()
        (then, inside), (otherwise, outside) = tree(depth - 1), tree(depth - 1)
        y, x = np.indices((height, width))
        holds = (x1 <= x) & (x <= x2) & (y1 <= y) & (y <= y2)
        text = f"(if (in-region {x1} {x2} {y1} {y2}) {then} {otherwise})"
        return text, np.where(holds, inside, outside)

    for seed in range(60):
        text, actions = tree(3)
        kernels.score(buffers, Round(seed), packed([engine_genome(program(text), world)]), 0, 1)
        known = buffers.memos["lifetime"][1:] == buffers.lifetimes[0]
        assert (buffers.memos["action"][1:][known] == actions.ravel()[known]).all(), text
        spread += known.sum() > 80  # more cells than the lifetime had steps
    assert spread > 20


@pytest.mark.parametrize(
    ("world", "text"),
    [
        ("cartpole", "(if (< (+ spin (* 2.5 angle) (* -0.1 pos vel)) 0.01) (act 0) (pickmove))"),
        ("cartpole", "(if (> (if (< vel 0) (abs angle) (sin spin)) (/ 1 40)) (act 1) (randmove))"),
        ("cartpole", "(if (if (> pos 0) (< (atan angle 2) 0) (<= -1 (- spin) 0)) (act 1) (act 0))"),
        ("gym:CartPole-v1", "(if (between -0.1 (max angle spin) 0.1) (pickmove) (choice (act 1)))"),
        ("gym:FrozenLake-v1", "(if (= obs-0 0) (pickmove) (choice (act 1) (act 2)))"),
        ("pendulum", "(if (< obs-0 0.5) (act (* 3 obs-2)) (act (- (tanh obs-1) (cos obs-2))))"),
    ],
)
def test_closures_and_engine_agree_in_other_worlds(world, text):
    world, controller = open_world(world, {"episodes": 4}), program(text)
    with Executor(1) as executor:
        genome = engine_genome(controller, world)
        (outcomes,) = open_evaluator(world, executor, 100).compare([genome], [3], 7, fresh=True)
    expected = [live(controller, world, derive(7, number)).fitness for number in range(3)]
    assert outcomes["fitness"].tolist() == expected


def paper_search(world="small-maze", seed=1, workers=1, **changes):
    return PaperSearch(new_job(open_world(world, changes), seed, "paper"), Executor(workers))


def forms_of(search):
    return [to_form(tree, search.job.world) for tree in genomes(search.parents)]


@pytest.mark.parametrize(
    ("changes", "leaves", "absent"),
    [
        ({"algorithm": "gp"}, ["move-east"], ["mve", "pickmove", "randmove"]),
        ({"algorithm": "gp-random"}, ["move-east", "randmove"], ["mve", "pickmove"]),
        ({"algorithm": "rgp"}, ["mve", "pickmove"], ["move-east", "choice"]),
        ({"functions": ["choice-1", "choice-4"]}, ["(choice-4 (move-", "(choice-1 (move-"], []),
        ({"functions": ["choice-2"], "internal_choices": True}, ["(choice-2 (if"], ["move-"]),
        ({"functions": ["picknum2", "picknum4"]}, ["picknum2", "picknum4"], ["choice"]),
        ({"functions": ["picknum2", "choice-4"], "algorithm": "lamarck"}, ["(choice-1 "], []),
        ({"max_depth": 3, "max_nodes": 20}, ["in-region"], []),
    ],
)
def test_every_tree_is_well_typed_and_within_the_limits(changes, leaves, absent):
    search, text = paper_search(population=120, **changes), ""
    world = search.job.world
    for _ in range(8):
        row = search.advance()
        trees, forms = genomes(search.parents), forms_of(search)
        trees_in({"trees": join_trees(trees)}, "trees", world, world.settings.max_nodes, 120)
        assert [size(form) for form in forms] == [len(tree) for tree in trees]
        assert max(map(depth, forms)) <= world.settings.max_depth
        assert row.mean_nodes >= np.mean([len(tree) for tree in trees]) - 1e-9
        text += " ".join(map(write, forms))
    assert all(leaf in text for leaf in leaves)
    assert not any(leaf in text for leaf in absent)


def test_the_first_generation_is_ramped_and_uses_every_coordinate():
    search = paper_search("large-maze")
    search.advance()
    forms = forms_of(search)
    assert {depth(form) for form in forms} == {2, 3, 4, 5, 6}
    words = set(" ".join(map(write, forms)).replace(")", " ").split())
    assert {word for word in words if word.isdigit()} == set("0123456789")


def test_any_individual_of_a_run_replays_in_the_interpreter():
    search = paper_search("door-maze", seed=5, population=20)
    for _ in range(3):
        row = search.advance()
    world, options = search.job.world, []
    for index, form in enumerate(forms_of(search)):
        lifetime = live(Program.of(form), world, derive(derive(derive(5, LIFETIME), 3), index))
        assert lifetime.fitness == search.parents.outcomes[index]["fitness"]
        options += [len(choice.options) for choice in lifetime.phenotype.choices if choice.visits]
    assert row.learning_effort == sum(options) / len(options)


def test_the_elite_survives_unchanged():
    search = paper_search(algorithm="gp", population=30)
    bests = [search.advance().best_fitness for _ in range(40)]
    assert bests == sorted(bests)
    assert bests[0] < bests[-1]


def test_lamarck_at_certainty_leaves_no_visited_choice_to_learn():
    search = paper_search(algorithm="lamarck", p_lamarck=1, p_mut=0, p_cross=0)
    efforts = [search.advance().learning_effort for _ in range(12)]
    assert efforts[0] > 1.4
    assert efforts[-1] == 1


def test_the_world_changes_at_its_generation():
    changes = [{"generation": 3, "world": "hard-maze"}]
    search = paper_search("easy-maze", algorithm="gp", changes=changes)
    for generation, name in enumerate(["easy-maze", "easy-maze", "hard-maze"], 1):
        search.advance()
        lived = [live(Program.of(f), open_world(name), 0).fitness for f in forms_of(search)[:10]]
        assert lived == search.parents.outcomes["fitness"][:10].tolist(), generation


def test_the_paper_solves_the_small_maze_with_a_baldwin_effect():
    solved = 0
    for seed in range(20):
        search = paper_search(seed=seed)
        rows = [search.advance() for _ in range(400)]
        solved += round(rows[-1].best_fitness, 4) == 3.5706
        efforts = [row.learning_effort for row in rows]
        assert efforts[0] + 0.5 < max(efforts) > efforts[-1] + 0.5
    assert solved >= 18
