import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
from support import rgp, rgp_json

import sexp_rgp
from sexp_rgp import RgpError

BALANCE = "(if (> (+ angle spin) 0) (push-right) (push-left))"
SCRIPT = """
import gymnasium, numpy, sexp_rgp

class Parity(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = self.np_random.choice([-1.0, 1.0], 1)
        return self.side, {}

    def step(self, action):
        reward = float(action == (self.side[0] > 0))
        return self.reset()[0], reward, False, False, {}

gymnasium.register("Parity-v0", entry_point="__main__:Parity", max_episode_steps=5)
found = sexp_rgp.evolve("gym:Parity-v0", seed=1, workers=2, generations=3, population=30, out="run")
again = sexp_rgp.resume("run")
print(found.fitness, found.best([-1.0]), found.best([1.0]), again.best.text == found.best.text)
"""


def python(code):
    Path("script.py").write_text(code)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_importing_the_package_imports_nothing_else():
    modules = python("import sexp_rgp, sys; print(*sys.modules)").split()
    assert [name for name in modules if name.startswith(("sexp_rgp.", "numpy", "rich"))] == []
    assert all(callable(getattr(sexp_rgp, name)) for name in dir(sexp_rgp))


def test_run_gives_what_the_command_does():
    lived = sexp_rgp.run("section-3", "section-3-maze", seed=5, episodes=4, lambda_=0.5)
    options = ["--seed", 5, "--episodes", 4, "--set", "lambda=0.5"]
    assert lived.summary() == rgp_json("run", "section-3", "-w", "section-3-maze", *options)
    assert len(lived.returns) == 4 and "seed 5" in repr(lived)


def test_a_controller_is_a_policy_for_gymnasium():
    controller, env = sexp_rgp.parse(BALANCE, "cartpole"), gymnasium.make("CartPole-v1")
    observation, total, over = env.reset(seed=3)[0], 0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(controller(observation))
        total, over = total + reward, terminated or truncated
    assert [total] == sexp_rgp.run(controller, "gym:CartPole-v1", seed=3, episodes=1).returns


def test_a_policy_learns_its_choices_first():
    Path("hall.maze").write_text("G..S")
    controller = sexp_rgp.parse("(pickmove)", "hall.maze", episodes=20)
    assert {controller((x, 0)) for x in (1, 2, 3) for _ in range(10)} == {1}
    assert "(mvw)" in sexp_rgp.run(controller, seed=0).learned.text


def test_a_saved_controller_runs_anywhere():
    Path("hall.maze").write_text("S*G")
    Path("a.sexp").write_text('; east\n(in-world "hall.maze" :episodes 2)\n(mve)')
    sexp_rgp.load(Path("a.sexp")).save("b.sexp")
    Path("hall.maze").unlink()
    assert [episode["return"] for episode in rgp_json("run", "b.sexp")["episodes"]] == [12, 12]
    assert "; east" in Path("b.sexp").read_text()


def test_simplify_diff_and_export():
    evolved = sexp_rgp.load("figure-8-evolved")
    small = sexp_rgp.simplify(evolved)
    assert small.text == rgp("simplify", "figure-8-evolved").stdout and small.nodes < evolved.nodes
    difference = sexp_rgp.diff(evolved, small)
    assert difference and difference.same_behaviour and difference.changed_states == []
    assert not sexp_rgp.diff(small, small)
    assert sexp_rgp.export(evolved, to="c") == rgp("export", "figure-8-evolved", "--to", "c").stdout


def test_html_is_escaped():
    controller = sexp_rgp.parse('; <script>\n(if (< x 1) "<img>" (mve))')
    other = sexp_rgp.parse("(if (< x 1) '<img> (mve))")
    for shown in controller, sexp_rgp.diff(controller, other):
        html = shown._repr_html_()
        assert "&lt;img&gt;" in html and "<img" not in html and "<script" not in html


def test_evolve_gives_what_the_command_does():
    found = sexp_rgp.evolve("easy-maze", paper=True, generations=3, seed=2)
    rgp("evolve", "easy-maze", "--paper", "--generations", 3, "--seed", 2, "--out", "run")
    assert found.best.text == Path("run/best.sexp").read_text()
    assert found.history()["generation"] == [1, 2, 3] and "Fitness" in found._repr_html_()


def test_workers_take_an_environment_from_the_users_script():
    assert python(SCRIPT) == "5.0 0 1 True"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: sexp_rgp.parse(BALANCE)([0, 0, 0, 0]), "has no world"),
        (lambda: sexp_rgp.parse(BALANCE, "cartpole")([0] * 5), "each of pos, vel, angle, spin"),
        (lambda: sexp_rgp.parse(BALANCE, "cartpole")(([0] * 4, {})), "each of pos"),
        (lambda: sexp_rgp.parse(BALANCE, "cartpole")([float("nan")] * 4), "a finite number"),
        (lambda: sexp_rgp.evolve(gymnasium.make_vec("CartPole-v1")), "one of its environments"),
        (lambda: sexp_rgp.evolve("cartpole", workers=0), "from 1 to"),
        (lambda: sexp_rgp.run("section-3", episode=2), "did you mean `episodes`"),
        (lambda: sexp_rgp.run(3), "a Controller or a path"),
        (lambda: sexp_rgp.run(sexp_rgp.parse('(in-world "gym:this:A-v0") 1')), "imports Python"),
    ],
)
def test_mistakes_are_explained(attempt, cause):
    with pytest.raises(RgpError, match=cause):
        attempt()
