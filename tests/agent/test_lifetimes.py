import math

import pytest
from support import maze, program, rgp, rgp_json

from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import load_program
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.catalog import open_world

CORRIDOR = "S..G"


@pytest.mark.parametrize(
    ("name", "nodes", "steps", "total", "fitness"),
    [
        ("figure-8-evolved", 275, 11, 14, 3.5706),
        ("figure-8-simplified", 37, 11, 14, 3.5706),
        ("figure-10-evolved", 351, 20, 18, 2.4596),
        ("figure-10-simplified", 71, 20, 18, 2.4596),
    ],
)
def test_the_published_controllers_give_the_published_values(name, nodes, steps, total, fitness):
    result = rgp_json("run", name)
    assert result["nodes"] == nodes
    assert result["episodes"] == [{"steps": steps, "return": total, "terminated": True}] * 3
    assert round(result["fitness"], 4) == fitness


@pytest.mark.parametrize("figure", ["figure-8", "figure-10"])
def test_evolved_and_simplified_forms_agree_on_every_cell(figure):
    evolved, simple = (load_program(f"{figure}-{form}") for form in ("evolved", "simplified"))
    world = evolved.open_world()
    one, other = Phenotype(evolved, world), Phenotype(simple, world)
    assert all(one.options_at(state) == other.options_at(state) for state in world.states())


def test_section_3_learns_the_controller_that_the_paper_back_codes():
    example = load_program("section-3")
    coded = [back_code(live(example, example.open_world(), seed).phenotype) for seed in range(10)]
    routes = [live(one, example.open_world(), 0).episodes[0] for one in coded]
    assert any(route.terminated for route in routes)
    assert all(one.text().startswith("; Downing") for one in coded)


def test_q_values_through_a_real_program():
    lifetime = live(program("(if (< x 1) (mve) (mve))"), maze(CORRIDOR, episodes=1), 0)
    # Only the last move earns anything: 10, with the first leaf's trace at 0.81 ** 2.
    first, second = lifetime.phenotype.choices
    assert first.values + second.values == pytest.approx([0.81**2, 1.0])
    assert lifetime.fitness == math.exp(10 / 3)


def test_a_function_has_one_qstate_and_a_macro_one_for_each_use():
    text = """
        (defun shared () (pickmove))
        (defmacro fresh () '(pickmove))
        (cond ((= x 0) (shared)) ((= x 1) (shared)) ((= x 2) (fresh)) (t (fresh)))"""
    choices = Phenotype(program(text), maze(CORRIDOR)).choices
    written = [choice.span.source.text[choice.span.start : choice.span.end] for choice in choices]
    assert written == ["(pickmove)", "(fresh)", "(fresh)"]
    assert [choice.index for choice in choices] == [0, 1, 2]


def test_two_phenotypes_share_nothing():
    controller, world = program("(pickmove)"), maze(CORRIDOR)
    untouched = Phenotype(controller, world)
    assert any(live(controller, world, 1).phenotype.choices[0].values)
    assert untouched.choices[0].values == [0, 0, 0, 0]


def test_a_choice_evaluates_only_the_option_that_it_picks():
    text = "(defvar *n* 0) (choice (progn (incf *n*) (mve)) (progn (incf *n*) (mve)))"
    lifetime = live(program(text), maze(CORRIDOR), 0)
    assert lifetime.phenotype.interpreter.evaluate(program("*n*").controller) == lifetime.steps


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(pickmove)", "(mve)"),
        ("(choice (move-west) (move-east))", "(choice (move-east))"),
        ("(choice-2 (mvw) (pickmove))", "(choice-1 (mve))"),
        ("(if (> x 9) (pickmove) (pickmove))", "(if (> x 9) (pickmove) (mve))"),
        ("(when t (pickmove)) ; why", "(when t (mve)) ; why"),
        ("(defun f () (pickmove)) (f)", "(defun f () (mve)) (f)"),
        (
            "(defmacro m () '(pickmove)) (if (< x 9) (m) (m))",
            "(defmacro m () '(pickmove)) (if (< x 9) (mve) (m))",
        ),
        (
            "(defmacro twice (a) `(if (< x 9) ,a ,a)) (twice (pickmove))",
            "(defmacro twice (a) `(if (< x 9) ,a ,a)) (if (< x 9) (mve) (pickmove))",
        ),
    ],
)
def test_back_coding(before, after):
    lifetime = live(program(before), maze(CORRIDOR, episodes=40, free_trials=60), 1)
    assert back_code(lifetime.phenotype).text().strip() == after


def test_a_back_coded_gensym_reads_back_as_one_variable():
    text = "(defmacro m () (let ((v (gensym))) `(let ((,v x)) (if (< ,v 9) (pickmove) (mvw))))) (m)"
    world = maze(CORRIDOR, episodes=40)
    coded = back_code(live(program(text), world, 1).phenotype)
    assert "pickmove" not in write(coded.controller)
    assert live(coded, world, 0).mean_return == 10


@pytest.mark.parametrize(
    ("controller", "episodes"), [("(mve)", 1), ("(pickmove)", 5), ("(randmove)", 5)]
)
def test_optional_episodes_go_on_only_after_chance(controller, episodes):
    world = maze(CORRIDOR, episodes=5, multiple_episodes="optional")
    assert len(live(program(controller), world, 0).episodes) == episodes


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("(if (in-region 0 1 0 1)\n    (mvn)\n    (mve)", "1:1", "clos"),
        ("(mvn))", "1:6", ")"),
        (
            "(if (> x 9)\n    (mvnn)\n    (mve))",
            "2:",
            "unknown function `mvnn`; did you mean `mvn`?",
        ),
        ("(if (> z 9) (mvn) (mve))", "1:8", "`z`"),
        ("(if (> x 9) (if (in-region 0 1 0) (mvn) (mvs)) (mve))", "1:17", "in-region"),
        ("(choice-2 (mvn))", "1:1", "choice-2"),
        ("(when (> x 0) (mvn))", "1:1", "no action at x = 0, y = 0"),
        ("(loop)", "1:1", "limit"),
        ("; nothing\n", "1:10", "no controller"),
        ("(mvn)\n(mve)", "1:1", "only the controller can act"),
    ],
)
def test_a_malformed_program_gets_its_place_and_cause(monkeypatch, text, place, cause):
    monkeypatch.setattr("sexp_rgp.agent.phenotype.DEFAULT_WORK", 100_000)  # so that (loop) is quick
    with pytest.raises(RgpError) as raised:
        live(program(text), open_world("small-maze"), 0)
    assert str(raised.value.span).startswith(f"test.sexp:{place}")
    assert cause in raised.value.message


def test_the_command_reports_a_malformed_program(tmp_path):
    (tmp_path / "bad.sexp").write_text("(if (> z 9) (mvn) (mve))")
    done = rgp("run", "bad.sexp", "--world", "small-maze")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("bad.sexp:1:8")
    assert "`z`" in done.stderr.splitlines()[0]


def test_a_program_as_people_save_it_gives_the_same_result(tmp_path):
    clean = '(in-world "small-maze" :episodes 4)\n(if (< x 3) (mve) (pickmove))\n'
    messy = (
        "\ufeff; caf\u00e9\n\n" + clean.upper().replace(" (", "\t(").replace("\n", "  \r\n").strip()
    )
    (tmp_path / "messy.sexp").write_bytes(messy.encode())
    expected = rgp_json("run", "-", "--seed", 1, input=clean)
    assert rgp_json("run", "messy.sexp", "--seed", 1)["episodes"] == expected["episodes"]


def test_a_misspelt_or_impossible_setting_is_named():
    assert "did you mean `episodes`?" in rgp("run", "section-3", "--set", "episods=2").stderr
    done = rgp("run", "section-3", "--set", "alpha=2")
    assert done.returncode == 2
    assert "`alpha` cannot be 2; it takes a number from 0 to 1" in done.stderr


def test_a_controller_copied_from_the_prompt_runs():
    assert live(program("(defcontroller (mve))"), maze(CORRIDOR), 0).episodes[0].terminated


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run", "hall.maze"], "--world hall.maze"),
        (["study", "hall.maze"], 'worlds = ["hall.maze"]'),
        (["run", "mine"], "did you mean `mine.sexp`"),
        (["run", "mine.sexp", "--world", "hall.maze"], "end with a call"),
    ],
)
def test_a_beginners_slip_gets_advice(tmp_path, arguments, advice):
    (tmp_path / "hall.maze").write_text(CORRIDOR)
    (tmp_path / "mine.sexp").write_text("(defun walk () (mve))")
    done = rgp(*arguments)
    assert done.returncode == 2 and advice in done.stderr


@pytest.mark.parametrize(
    ("name", "world", "episodes", "least"),
    [
        ("cartpole", "gym:CartPole-v1", 3, 500),
        ("mountain-car", "gym:MountainCar-v0", 30, -103),
        ("acrobot", "gym:Acrobot-v1", 20, -90),
        ("pendulum", "gym:Pendulum-v1", 20, -220),
        ("lunar-lander", "gym:LunarLander-v3", 10, 200),
        ("cliff-walking", "gym:CliffWalking-v1", 1, -13),
        ("frozen-lake", "gym:FrozenLake-v1", 100, 0.6),
    ],
)
def test_the_bundled_champions_do_their_tasks_in_gymnasium(name, world, episodes, least):
    champion = load_program(f"{name}-champion")
    assert (
        live(champion, champion.open_world(world, {"episodes": episodes}), 0).mean_return >= least
    )
