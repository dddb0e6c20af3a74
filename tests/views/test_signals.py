import csv
import tracemalloc
from itertools import accumulate
from pathlib import Path

import pytest
from support import rgp_json

import sexp_rgp
from sexp_rgp import RgpError
from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.views.signals import SignalReader, labels_of

CART = """
(defworld cart
  (:lifetime (mass 2.0))
  (:state (x 0.0) (trail (list 0.0 0.0)))
  (:observations (x (* 10 x)))
  (:controls (push -1.0 1.0))
  (:step (setf trail (list x (first trail))) (incf x (/ push mass)))
  (:reward (- x))
  (:settings :max-steps 3 :episodes 2))
"""
PI = '(in-world "motor") (let ((e (- setpoint tacho))) (act (+ (* 0.5 e) (* 0.05 (integral e)))))'
COUNTER = """
(defvar calls 0)
(defvar mode 'cold)
(progn (incf calls) (when (> x 0) (setf mode 'warm)) (act 5.0))
"""


def test_a_row_holds_what_the_controller_saw_and_what_it_then_did():
    controller = sexp_rgp.parse(CART + COUNTER)
    lifetime = Lifetime(controller.program, controller.world, 0)
    reader = SignalReader(lifetime)
    rows = [reader.read(move) for move in lifetime.moves()]
    labels = labels_of(rows[2])
    # The episode's last step, after which the world has been reset.
    assert {labels[channel]: value for channel, value in rows[2].items()} == {
        "x": 10.0,
        "push": 1.0,
        "reward": -1.5,
        "world.x": 1.0,
        "trail[0]": 0.5,
        "trail[1]": 0.0,
        "mass": 2.0,
        "calls": 3,
        "mode": "warm",
    }


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_trace_adds_up_to_the_run():
    Path("pi.sexp").write_text(PI)
    episodes = rgp_json("run", "pi.sexp", "--seed", 1, "--trace", "pi.CSV")["episodes"]
    rows = rows_of("pi.CSV")
    for number, episode in enumerate(episodes, 1):
        own = [row for row in rows if row["episode"] == str(number)]
        assert [int(row["step"]) for row in own] == list(range(1, episode["steps"] + 1))
        assert sum(float(row["reward"]) for row in own) == pytest.approx(episode["return"])
        errors = [float(row["setpoint"]) - float(row["tacho"]) for row in own]
        assert [float(row["(integral e)"]) for row in own] == list(accumulate(errors))


def test_a_trace_keeps_text_as_text_and_makes_room_for_a_late_signal():
    text = """(defstate =cmd "@sum(1,\\"a\\")") (defstate step -1.5)
              (progn (when (= (clock) 2) (delta x)) (act 1.0))"""
    sexp_rgp.run(sexp_rgp.parse(CART + text), trace="t.csv")
    rows = rows_of("t.csv")
    assert {row["'=cmd"] for row in rows} == {'\'@sum(1,"a")'}
    assert (rows[0]["step"], rows[0]["controller.step"]) == ("1", "-1.5")
    assert [row["(delta x)"] for row in rows] == ["", "", "0.0"] * 2


def test_a_trace_has_the_steps_before_an_error_and_replaces_nothing_else():
    failing = sexp_rgp.parse(CART + "(act (/ 1 (- 2 (clock))))")
    with pytest.raises(RgpError, match="zero"):
        sexp_rgp.run(failing, trace="t.csv")
    assert [row["push"] for row in rows_of("t.csv")] == ["0.5", "1.0"]
    for name, cause in ("a.sexp", "name a .csv file"), ("nowhere/t.csv", "cannot write"):
        with pytest.raises(RgpError, match=cause):
            sexp_rgp.run(failing, trace=name)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_trace_takes_no_more_memory_for_more_steps():
    controller, peaks = sexp_rgp.parse("(move-west)", "easy-maze"), []
    for steps in 10, 300, 3000:
        tracemalloc.start()
        sexp_rgp.run(controller, trace="t.csv", episodes=1, max_steps=steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(rows_of("t.csv")) == 3000 and peaks[2] - peaks[1] < 120_000  # as the text would take


def test_programs_are_overlaid_on_one_episode_each_in_its_own_colour():
    programs = {"pi": sexp_rgp.parse(PI), "_off": sexp_rgp.parse("(act 0.0)")}
    shown = sexp_rgp.show(programs, signals="setpoint+speed, volts integral", seed=1)
    both, volts, cell = shown.charts.signals
    assert [line.label for line in both.lines] == ["setpoint", "speed, pi", "speed, _off"]
    assert both.pens[1:] == volts.pens == [0, 1] and cell.pens == [0]
    sexp_rgp.run(programs["pi"], seed=1, trace="t.csv")
    assert volts.lines[0].y == [float(row["volts"]) for row in rows_of("t.csv")[-200:]]
    for format, start in ("svg", b"<?xml"), ("PDF", b"%PDF"):
        shown.save(f"a.{format}")
        assert Path(f"a.{format}").read_bytes().startswith(start)
    assert "<!-- _off -->" in Path("a.svg").read_text()


def test_a_lifetime_that_ends_early_is_compared_at_its_last_episode():
    programs = [sexp_rgp.parse("(pickmove)"), sexp_rgp.parse("(mvn)")]
    shown = sexp_rgp.show(programs, "easy-maze", seed=1, multiple_episodes="optional")
    assert repr(shown).count("Episode 1 of 1") == 2


def test_a_world_with_no_drawing_shows_what_changes():
    controller = sexp_rgp.parse(PI)
    charts = sexp_rgp.show(controller, seed=1).charts
    titles = [chart.title for chart in charts.signals]
    assert titles == ["setpoint", "tacho", "volts", "reward", "speed", "(integral e)"]
    assert charts.notes[0].startswith("Constant: drag = ")
    assert sexp_rgp.show(controller, axes="setpoint,tacho").charts is None
    for signals, cause in ("tachoo", "did you mean `tacho`"), ("q-values", "no choice"):
        with pytest.raises(RgpError, match=cause):
            sexp_rgp.show(controller, signals=signals)


def test_q_values_are_drawn_from_zero_to_what_was_learned():
    shown = sexp_rgp.show("section-3", signals="q-values,action", seed=1, episodes=130)
    lifetime = shown.rollout.lifetime
    for chart, choice in zip(shown.charts.q_values, lifetime.phenotype.choices, strict=True):
        assert [line.y[-1] for line in chart.lines] == choice.values
        assert {(line.x[0], line.y[0], line.x[-1]) for line in chart.lines} == {
            (0, 0, lifetime.steps)
        }
        assert len(chart.lines[0].x) < 2000 < lifetime.steps
    assert "move-north |" in repr(shown)


def test_a_long_chart_keeps_its_spikes_and_a_symbol_gets_a_level():
    text = "(defstate mode 'calm) (if (= (clock) 4321) (progn (setf mode 'wild) (act 1)) (act 0))"
    controller = sexp_rgp.parse(CART + text)
    push, mode = sexp_rgp.show(controller, signals="push,mode", episodes=1, max_steps=9000).charts[
        0
    ]
    [line] = push.lines
    assert len(line.x) <= 4002 and line.x[line.y.index(1)] == 4322
    assert mode.levels == {0: "calm", 1: "wild"}
