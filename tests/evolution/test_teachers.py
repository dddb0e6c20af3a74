"""A search that starts from a network, a function or a log."""

import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import count_tests, program
from threadpoolctl import threadpool_info, threadpool_limits

import sexp_rgp as rgp
from sexp_rgp.engine.translation import seed_tree
from sexp_rgp.search.job import new_job
from sexp_rgp.search.teaching import dagger
from sexp_rgp.search.teaching.logs import read_log
from sexp_rgp.search.teaching.teachers import Teacher
from sexp_rgp.worlds.catalog import open_world

QUICK = {"seed": 1, "workers": 1, "generations": 1, "population": 10}


@pytest.fixture(autouse=True)
def short_lessons(monkeypatch):
    monkeypatch.setattr(dagger, "ROUNDS", 2)
    monkeypatch.setattr(dagger, "SCORING_STEPS", 0)
    monkeypatch.setattr(dagger, "FINAL", (1, 100))
    monkeypatch.setattr(dagger, "DEMONSTRATION", (4, 600))
    monkeypatch.setattr(dagger, "PRACTICE", (1, 100))


def network(weights, name="net.onnx"):
    """One linear layer."""
    onnx = pytest.importorskip("onnx")
    make, real, weights = onnx.helper, onnx.TensorProto.FLOAT, np.array(weights, np.float32)
    ends = [
        [make.make_tensor_value_info(end, real, ["batch", size])]
        for end, size in zip("xy", weights.shape, strict=True)
    ]
    layer, stored = make.make_node("MatMul", ["x", "w"], ["y"]), onnx.numpy_helper.from_array
    graph = make.make_graph([layer], "net", *ends, [stored(weights, "w")])
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8), name)
    return name


def students(world, teacher, **settings):
    world = open_world(world, settings)
    lesson, _ = dagger.teach(new_job(world, 1, "lineages"), teacher, None, lambda _: None)
    return [rgp.Controller(program(text), world) for text in lesson.students]


def write_log(names, rows):
    np.savetxt("log.csv", rows, delimiter=",", header=",".join(names), comments="")
    return "log.csv"


def test_a_network_is_scored_beside_its_student_and_not_needed_again():
    teacher = network([[0, 0], [0, 0], [0, 1], [0, 0.5]])
    found = rgp.evolve("cartpole", teacher=teacher, out="run", max_steps=100, **QUICK)
    summary = found.summary()
    assert summary["teacher_fitness"] == summary["student_fitness"] == 100
    assert [each.name for each in found.comparison.programs] == ["teacher", "champion"]
    result = Path("run/result.json").read_text()
    for path in [Path(teacher), *Path("run").glob("checkpoint*"), Path("run/result.json")]:
        path.unlink()
    assert rgp.resume("run", workers=1).teacher_fitness == 100
    assert Path("run/result.json").read_text() == result


def test_imitation_keeps_to_one_core():
    threads = set()

    def teacher(observation):
        if not threads:
            threads.update(
                one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"
            )
        return 0

    with threadpool_limits(2, "blas"):
        rgp.evolve("cartpole", teacher=teacher, max_steps=10, **QUICK)
    assert threads == {1}


def test_the_teachers_lifetimes_are_those_of_evaluate_and_resume_imports_nothing():
    Path("mentor.py").write_text("def act(seen):\n    return [0.5 * (seen[0] - seen[1])]\n")
    found = rgp.evolve("motor", teacher="python:mentor:act", out="run", max_steps=20, **QUICK)
    twin = rgp.parse("(act (* 0.5 (- setpoint tacho)))", "motor", max_steps=20)
    episodes = found.comparison.programs[0].episodes
    same = rgp.evaluate([twin, found.best], episodes=episodes, seed=1, workers=1).programs
    assert [each.fitness.mean for each in same] == pytest.approx(
        [found.teacher_fitness, found.summary()["student_fitness"]]
    )
    del sys.modules["mentor"]
    for path in Path("run").glob("checkpoint*"):
        path.unlink()
    assert rgp.resume("run", workers=1).fitness == found.fitness
    assert "mentor" not in sys.modules
    record = json.loads(Path("run/settings.json").read_text())
    record["job"]["lesson"][3][0][0].pop()
    Path("run/settings.json").write_text(json.dumps(record))
    with pytest.raises(rgp.RgpError, match="damaged"):
        rgp.resume("run")


def test_a_student_that_far_outlasts_its_teacher_lives_only_some_of_its_lifetimes(monkeypatch):
    monkeypatch.setattr(dagger, "SCORING_STEPS", 600)
    starter = "(if (> (+ angle spin) 0) (push-right) (push-left))"
    options = {"starters": rgp.parse(starter), "max_steps": 60, **QUICK}
    found = rgp.evolve("gym:CartPole-v1", teacher=lambda _: 0, **options)
    teacher, _, student = found.comparison.programs
    assert teacher.episodes == student.episodes < 40  # of the teacher's 60 or more
    assert found.teacher_fitness == teacher.fitness.mean < 12 < student.fitness.mean


def test_a_teacher_with_memory_sees_whole_episodes():
    lengths = []

    class Counter:
        def reset(self):
            lengths.append(0)

        def act(self, observation):
            lengths[-1] += 1
            return [observation[0] - observation[1]]

    assert students("motor", Counter, max_steps=20)
    assert set(lengths) == {20}


def test_an_oblique_switch_between_sparse_sums_is_recovered():
    states = np.random.default_rng(0).normal(size=(3000, 6))
    x, y, tilt, _, vel_y, spin = states.T
    is_above = x + 2 * spin > 0.5
    actions = np.c_[np.where(is_above, 0.3 * y, -0.2 * tilt + 0.1), 2 * vel_y].clip(-1, 1)
    names = ["x", "y", "tilt", "vel-x", "vel-y", "spin", "left-rotor", "right-rotor"]
    log = write_log(names, np.c_[states, actions])
    found = students("quadrotor", log, max_constants=16, max_tests=2)
    for each in found:
        assert len(seed_tree(each.program, each.world).constants()) <= 16
        assert count_tests(each.program, each.world) <= 2
    errors = [np.abs([each(row) for row in states[:200]] - actions[:200]).mean() for each in found]
    assert min(errors) < 0.02
    kept = students("quadrotor", log, allowed_observations=["y", "vel-y"])
    assert kept and not any("spin" in each.text or "tilt" in each.text for each in kept)


def test_predict_is_asked_for_its_best_and_a_table_is_copied_exactly():
    best = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]

    class Model:
        def predict(self, observation, state=None, deterministic=False):
            assert deterministic and type(observation) is int
            return np.array(best[observation]), None

    student = students("gym:FrozenLake-v1", Model())[-1]
    assert [student(cell) for cell in (0, 4, 8, 9, 13, 14)] == [0, 0, 3, 1, 2, 1]


def test_scores_heed_the_mask_and_a_dict_is_read_by_its_keys():
    class Masked(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

        def reset(self, *, seed=None, options=None):
            return 0, {"action_mask": [1, 0, 1]}

    class Pump(Masked):
        action_space = gym.spaces.Dict(a=gym.spaces.Discrete(3), b=gym.spaces.Box(-1, 1, (1,)))

        def reset(self, *, seed=None, options=None):
            return 0, {}

    for kind, answer, action in (Masked, [0.1, 9, 0.2], 2), (Pump, {"b": [7], "a": 2}, (2, 1)):
        world = rgp.parse("1", kind).world
        with world.opened() as simulator:
            simulator.reset(0, 0)
            assert Teacher(lambda _, a=answer: a, world).act((0,), simulator) == action


@pytest.mark.parametrize(
    ("teacher", "cause"),
    [
        (lambda: network(np.ones((3, 2))), "takes 3 numbers.*cartpole has 4"),
        (lambda: network(np.ones((4, 3))), r"shape \(1, 3\).*a score for each of the 2"),
        (lambda: lambda _: 2, "gave 2, but cartpole takes an action from 0 to 1"),
        (lambda: lambda _: None, "gave None"),
        (lambda: lambda _: 1 / 0, "failed: ZeroDivisionError"),
        (lambda: "absent.onnx", "cannot read absent.onnx"),
        (lambda: Path("bad.onnx").write_text("words") and "bad.onnx", "as ONNX"),
        (lambda: "model.zip", "a teacher is FILE.onnx"),
        (lambda: "python:math:sine", "has no `sine`; did you mean"),
        (lambda: "python:absent:act", "cannot import"),
        (lambda: 3, "not int"),
        (lambda: write_log(["pos", "vel", "angle"], [[1, 2, 3]]), "no column for spin, action"),
    ],
)
def test_a_wrong_teacher_is_refused_before_any_search(teacher, cause):
    with pytest.raises(rgp.RgpError, match=cause):
        rgp.evolve("cartpole", teacher=teacher(), out="run", **QUICK)
    assert not Path("run").exists()


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    Path("net.onnx").touch()
    with pytest.raises(rgp.RgpError, match=r'pip install "\.\[onnx\]"'):
        rgp.evolve("cartpole", teacher="net.onnx")


@pytest.mark.parametrize(
    "text",
    [
        "pos,vel,action\n-0.5,1.25,2\n0.001,0,0\n",
        "\ufeffPOS,Vel,ACTION\r\n-0.5,1.25,2\r\n\r\n1E-3,0,0",
        "Bench run, Monday;;\n\nnote;vel;pos;action\na, b;1,25;-0,5;2,0\n;;;\nc;0;0,001;0\n",
        "obs_0\tobs 1\taction\tx\n\N{MINUS SIGN}0.5\t1.25\tpush-right\t\n.001\tFALSE\tPush Left\n",
        'pos, vel, action\n"-0,5", "1,25", 2\npos,vel,action\n"0,001",0,0\n',
    ],
)
def test_a_log_as_people_save_it_gives_the_clean_ones_numbers(text):
    Path("log.csv").write_bytes(text.encode())
    states, actions = read_log(Path("log.csv"), open_world("mountain-car"))
    assert (states.tolist(), actions.tolist()) == ([[-0.5, 1.25], [0.001, 0]], [[2], [0]])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no rows"),
        ("1,,0", "line 2: `vel` is empty"),
        ("1,nan,0", "line 2: `vel` is 'nan'"),
        ("1,2,0\n1,2,3", "line 3: `action` is 3"),
        ("0,5,1,0", "line 2: it has 4 cells"),
        ('"1,234",2,0', "line 2: the comma in 1,234 could mark"),
        ('"1,234",2.5,0', "line 2: the comma in 1,234 could mark"),
        ('0.5,1,0\n"0,5",1,0', "line 3: .*one decimal mark"),
    ],
)
def test_a_fault_in_a_log_is_placed(rows, cause):
    Path("log.csv").write_text(f"pos,vel,action\n{rows}")
    with pytest.raises(rgp.RgpError, match=cause):
        read_log(Path("log.csv"), open_world("mountain-car"))


def test_a_trace_is_a_teacher():
    rgp.run("mountain-car-champion", seed=1, episodes=10, trace="trace.csv")
    found = rgp.evolve("mountain-car", teacher="trace.csv", **QUICK)
    assert found.fitness > -115 and "teacher_fitness" not in found.summary()
