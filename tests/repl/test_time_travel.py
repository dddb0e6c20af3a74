import os
import signal
from itertools import count
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import maze, maze_rows, maze_trees, program

from sexp_rgp.agent.lifetime import Lifetime, live
from sexp_rgp.repl.debugger import timeline as timeline_module
from sexp_rgp.repl.debugger.timeline import Timeline
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.catalog import open_world

COUNTING = """
(in-world "door-maze" :episodes 4)
(defvar *moves* 0)
(defvar *seen* '(0 0))
(defvar *table* (make-hash-table))
(defcontroller
  (progn (incf *moves*) (incf (car *seen*) (random 10)) (incf (gethash x *table* 0))
         (if (< (random 1.0) 0.2) (randmove) (pickmove))))
(defun all () (list (now) (qtable) *moves* *seen* (gethash 0 *table*) (hits)))
"""


def test_going_back_restores_everything_and_going_on_repeats(piped):
    values = piped(
        f"{COUNTING} (step 7) (all) (step 40) (all) (back 40) (all) (jump 47) (all)"
    ).values
    assert values[-8:-4] == values[-4:]
    assert values[-7] != values[-5]


def test_the_prompt_reads_the_controllers_variables(piped):
    assert piped(f"{COUNTING} (step 5) *moves* (back 2) *moves*").values[-3::2] == ["5", "3"]


def test_what_is_done_by_hand_is_replayed(piped):
    by_hand = "(step 3) (move-north) (mve) (setf *moves* 100) (step 2) (reset-episode) (step 4)"
    values = piped(f"{COUNTING} {by_hand} (all) (jump 0) *moves* (jump 11) (all) *moves*").values
    assert values[-6] == values[-2]
    assert (values[-4], values[-1]) == ("0", "106")


def test_a_new_move_in_the_past_replaces_the_future(piped):
    text = (
        '(in-world "small-maze") (defcontroller (mvw)) (mvn) (mvn) (back 2) (mve) (step) (list x y)'
    )
    assert piped(text).values[-1] == "(0 0)"


def test_looking_changes_nothing(piped):
    looks = "(policy) (what-if 1 1) (hits) (why) (expand) (show) (step-expr 3) (back-expr) (policy)"
    plain = piped(f"{COUNTING} (step 9) (run) (all)").values[-1]
    assert piped(f"{COUNTING} (step 9) {looks} (run) (all)").values[-1] == plain


def test_a_replay_prints_nothing(piped):
    text = (
        '(in-world "small-maze") (defcontroller (progn (princ "!") (mvn))) (step 4) (back) (step)'
    )
    assert "".join(piped(text).values).count("!") == 5


def test_resetting_an_episode_keeps_what_was_learned(piped):
    text = '(load "section-3") (step 30) (qtable) (reset-episode) (qtable)'
    text += " (list x y) (restart) (qtable)"
    before, _, after, place, _, fresh = piped(text).values[-6:]
    assert before == after != fresh
    assert place == "(2 0)"


def test_stepping_by_expression_stops_in_the_middle_of_a_move(piped):
    text = """(in-world "small-maze") (defvar *n* 0)
    (defcontroller (progn (incf *n*) (if (> *n* 0) (mvn) (mve))))
    (step-expr 2) *n* (step-expr 2) *n* y (back-expr 2) *n*
    (step-expr 3) (step-expr) (back-expr) y"""
    assert piped(text).values[3:] == [
        *("(incf *n*)", "0", "(> *n* 0)", "1", "0", "(incf *n*)", "0", "(mvn)"),
        *("(:step 1 :action (move-north) :reward 0.0 :state (0 1))", "(mvn)", "0"),
    ]


def test_a_move_that_fails_leaves_no_trace(piped):
    text = """(in-world "small-maze") (defvar *n* 0)
    (defcontroller (progn (incf *n*) (choice (if (< x 2) (move-east) (car *n*)))))
    (step 5) (list *n* x (getf (car (qtable)) :visits)) (step-expr 99) (list *n* x)"""
    answer = piped(text, failing=True)
    assert answer.values[-2:] == ["(2 2 2)", "(2 2)"]
    assert answer.messages.count("(at x = 2, y = 0)") == 2


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_within_a_move_leaves_a_whole_number_of_moves(piped, monkeypatch, presses):
    text = '(load "section-3") (run) (run)'
    expected = piped(text).values[-1]
    observe, calls = Lifetime._observe, []

    def observe_and_interrupt(lifetime):
        calls.append(lifetime)
        for _ in range(presses * (len(calls) == 30)):
            os.kill(os.getpid(), signal.SIGINT)
        return observe(lifetime)

    monkeypatch.setattr(Lifetime, "_observe", observe_and_interrupt)
    monkeypatch.setattr("sexp_rgp.repl.piped._is_typed", lambda: True)
    answer = piped(text)
    assert "; interrupted" in answer.messages
    assert answer.values == ["t", expected]


@settings(max_examples=25)
@given(maze_rows("....#*D"), maze_trees(True), st.lists(st.integers(0, 40), max_size=4))
def test_any_way_through_time_ends_as_the_plain_lifetime_does(rows, tree, positions):
    world, code = maze(rows, max_steps=12, free_trials=2), program(tree)
    timeline = Timeline(code, world, 3, print)
    for position in positions:
        timeline.go_to(position)
        if not timeline.lifetime.over:
            timeline.advance_expressions(1 + position % 3)
    timeline.go_to(10**6)
    plain = live(code, world, 3)
    assert timeline.lifetime.summary() == plain.summary()
    values = [
        [choice.values for choice in each.phenotype.choices] for each in (timeline.lifetime, plain)
    ]
    assert values[0] == values[1]


@pytest.mark.parametrize(
    ("breakpoint", "steps"),
    [
        ("(break-at 0 2)", [2, 17]),
        ("(break-on :bump)", [5, 6]),
        ("(break-on :choice 1)", [4, 5]),
        ("(break-when (= *n* 3))", [3]),
        ("(break-when (lambda () (and (= y 1) (= (getf (now) :episode) 2))))", [16]),
        ("(break-when '(= (length (qtable)) *n*))", [2]),
    ],
)
def test_continuing_in_both_directions(piped, breakpoint, steps):
    text = f"""(in-world "open.maze" :map ".G\n..\n..\n..\nS." :max-steps 15 :episodes 2)
    (defvar *n* 0) (defcontroller (progn (incf *n*) (if (< y 3) (mvn) (mvn)))) {breakpoint}
    (defun stops (go) (loop for stop = (funcall go) while stop collect (getf stop :step)))
    (stops #'continue) (cons 'back (reverse (stops #'reverse-continue))) (getf (now) :step)"""
    forwards, backwards, end = (line.strip("()").split() for line in piped(text).values[-3:])
    assert list(map(int, forwards[: len(steps)])) == steps
    assert backwards[1:] == [step for step in forwards if step != "30"]
    assert end == ["0"]


def test_breaking_on_the_goal(piped):
    text = (
        '(load "figure-8-simplified") (break-on :goal) (getf (continue) :step) (unbreak) (continue)'
    )
    assert piped(text).values[-3:] == ["11", "nil", "nil"]


@pytest.fixture
def snapshot_every(monkeypatch):
    """Make each move seem to take the time that leads to a snapshot after this many."""

    def set_spacing(moves):
        seconds = timeline_module.REPLAY_SECONDS / (moves - 0.5)
        monkeypatch.setattr(timeline_module, "perf_counter", count(0, seconds).__next__)
        monkeypatch.setattr(timeline_module, "LEAST_WORK_RATIO", 0)

    return set_spacing


@pytest.mark.parametrize(
    ("world", "controller"),
    [
        ('"large-maze" :episodes 100', "(pickmove)"),
        ('"motor" :max-steps 5000', "(act (integral (- setpoint tacho) 5))"),
        ('"gym:CartPole-v1" :episodes 500', "(pickmove)"),
    ],
)
def test_going_back_replays_only_a_little(piped, monkeypatch, snapshot_every, world, controller):
    snapshot_every(10)
    step, moves = Lifetime.step, []
    monkeypatch.setattr(Lifetime, "step", lambda *given: moves.append(1) or step(*given))
    text = f"(in-world {world}) (defcontroller {controller}) (jump 800)"
    piped(text)
    before = len(moves)
    text += " (back) (back 20) (back-expr) (break-when (= (getf (now) :step) 760))"
    assert piped(text + " (getf (reverse-continue) :step)").values[-1] == "760"
    assert len(moves) - 2 * before < 300


STATEFUL = """
(defvar *seen* (list 0 0)) (defvar *same* *seen*) (defvar *table* (make-hash-table))
(defstate window (vector 0 0))
(let ((calls 0)) (defun calls () (incf calls)))
(defun literal () (incf (car '(0))))
(defun noise ()
  (incf (car *same*) (random 10))
  (incf (gethash (random 3) *table* 0))
  (incf (aref window 1) (get 'a 'b 1))
  (setf (get 'a 'b) (random 5))
  (+ (calls) (literal) (car *seen*) (gethash 0 *table* 0) (aref window 1) (clock)
     (round (integral obs-0)) (round (* 9 (delta obs-0))) (random 100)))
"""


@pytest.mark.parametrize("world", ["door-maze", "racetrack", "cartpole", "gym:FrozenLake-v1"])
def test_snapshots_hold_every_kind_of_state(monkeypatch, snapshot_every, world):
    snapshot_every(3)
    monkeypatch.setattr("sexp_rgp.repl.debugger.snapshots.MAX_BYTES", 200_000)
    code = program(STATEFUL + "(if (evenp (noise)) (pickmove) (choice (act 0) (randmove)))")
    world = open_world(world, {"episodes": 12, "max_steps": 9, "free_trials": 2, "epsilon": 0.2})

    def facts(lifetime):
        phenotype = lifetime.phenotype
        memory = [(label, write(value)) for label, value in phenotype.memory()]
        return lifetime.state, lifetime.returns, memory, [c.values for c in phenotype.choices]

    plain = Lifetime(code.unshared(), world, 3)
    expected = [facts(plain), *(facts(plain) for _ in plain.moves())]
    timeline, positions = Timeline(code, world, 3, print), list(range(len(expected)))
    for position in [positions[-1], *Random(1).sample(positions, 30)]:
        timeline.go_to(position)
        assert facts(timeline.lifetime) == expected[position]
        assert timeline.recorder.hits[code.span.start] == position
    timeline.release()


def test_a_new_future_leaves_no_snapshot_of_the_old(piped, snapshot_every):
    snapshot_every(2)
    start = '(in-world "cartpole" :max-steps 8 :episodes 9) (defcontroller (pickmove))'
    change = "(set-state :angle 0.15) (jump 40) (back 25) (jump 30) (list (now) (episodes))"
    direct = piped(f"{start} (jump 10) {change}").values[-1]
    assert piped(f"{start} (run) (jump 10) {change}").values[-1] == direct


def test_a_breakpoint_cannot_move_the_lifetime(piped):
    answer = piped('(load "section-3") (break-when (step)) (continue) (now)', failing=True)
    assert "may look at the lifetime, but not change it" in answer.messages
    assert answer.values[-1].startswith("(:step 1 ")


def test_a_world_that_ignores_its_seed_is_found_out(piped, monkeypatch):
    Path("drifting.py").write_text("""
import itertools, gymnasium
clock = itertools.count()
class Drifting(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action):
        return 0, float(next(clock) >= 7), False, False, {}
gymnasium.register("Drifting-v0", entry_point=Drifting)
""")
    monkeypatch.syspath_prepend(Path.cwd())
    text = '(in-world "gym:drifting:Drifting-v0") (defcontroller (act 0))'
    answer = piped(text + " (step 5) (back 4) (step 6) (back 3) (act 1) (now)", failing=True)
    assert "the replay diverged at step 1" in answer.messages
    assert [value.split()[1] for value in answer.values[2:]] == ["5", "1", "7", "4", "4"]


def test_the_past_of_an_outside_environment_can_be_changed(piped):
    start = '(in-world "gym:CartPole-v1") (defcontroller (if (> spin 0) (act 1) (act 0)))'
    change = "(act 0) (act 0) (step 5)"
    direct = piped(f"{start} (step 4) {change}").values[-1]
    assert piped(f"{start} (step 9) (back 5) {change}").values[-1] == direct


@pytest.mark.parametrize(
    ("world", "controller"),
    [
        ("racetrack", "(if (< y 20) (choice (speed-north) (coast)) (pickmove))"),
        ("cartpole", "(if (< spin 0) (push-left) (pickmove))"),
        ("pursuit", "(pickmove)"),
        ("gym:FrozenLake8x8-v1", "(if (< obs-0 4) (pickmove) (act 1))"),
        ("gym:Pendulum-v1", "(choice (act obs-2) (act -1))"),
    ],
)
def test_the_debugger_works_in_every_kind_of_world(piped, world, controller):
    text = f"""(in-world "{world}" :max-steps 12 :episodes 3) (defcontroller {controller})
    (act 0) (step 2) (step-episode) (list (now) (qtable)) (back 2) (step-expr) (step 2)
    (list (now) (qtable)) (policy) (what-if) (hits) (break-on :bump) (continue) (run) (back-code)"""
    values = piped(text).values
    assert values[5] == values[9]


def test_going_back_restores_memory_and_what_if_asks_with_it(piped):
    text = """(in-world "motor") (defstate n 0)
    (defun sum (a) (integral a))
    (defcontroller (act (+ (sum 1) (sum 0.25) (* 0 (incf n)))))
    (step 5) (back 3) n (what-if) (getf (step) :action)
    (setf n 50) (reset-episode) n (what-if) (defun sum (a) (integral a 9)) (step) n"""
    values = piped(text).values
    assert values[-10:-7] == ["2", "((act 3.75))", "(act 3.75)"]
    assert (values[-5:-3], values[-1]) == (["0", "((act 1.25))"], "1")
