"""The debugger on control tasks: what a step shows, and what can be asked and changed there."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sexp_rgp
from sexp_rgp.views.terminal.history import widened

CARTPOLE = """(in-world "cartpole")
(defcontroller (if (> (+ angle (* 0.1 spin)) 0) (push-right) (push-left)))"""
# With no luck, so that each number can be worked out by hand: level is 1, 3, 5 and so on.
TANK = """(defworld tank (:lifetime (leak 1.0)) (:state (level 1.0) (count 0) (pipe '(0.0 0.0)))
  (:observations (gauge (* 10 level))) (:controls (flow 0 3))
  (:step (incf level (- flow leak)) (incf count) (setf pipe (list flow (first pipe))))
  (:reward (- level)) (:settings :max-steps 100 :episodes 2))
(defparameter *gain* 2.0) (defstate calls 0)
(defun law (e) (incf calls) (+ (* *gain* e) (* 0 (integral e))))
(defcontroller (let ((e (- 9000 gauge))) (act (law e))))"""


@pytest.fixture
def tall(piped, monkeypatch):
    monkeypatch.setenv("LINES", "50")
    return piped


def last_screen(answer):
    return answer.messages[answer.messages.rindex("\nepisode ") :]


def row(screen, label):
    """Its values, then its scale's ends and its bars."""
    (line,) = (line for line in screen.splitlines() if line.startswith(label + "  "))
    return line[len(label) :].split()


def test_a_test_is_shown_with_the_values_that_it_saw(piped):
    for screen in piped(CARTPOLE + "(step)" * 12).messages.split("step ")[1:]:
        if found := re.search(r"; (t|nil): (\S+) > 0", screen):
            angle, spin = (float(row(screen, name)[0]) for name in ("angle", "spin"))
            assert float(found[2]) == pytest.approx(angle + 0.1 * spin, abs=2e-4)
            assert (found[1] == "t") == (float(found[2]) > 0) == screen.count("\u00bb(push-right")
            assert re.search(r"saw +after", screen) and "(hidden)" not in screen
    assert found


@pytest.mark.parametrize(
    ("test", "remarks"),
    [
        ("(> gauge 9.99999)", ["t: 10 > 9.99999"]),
        ("(not (between 0 gauge 5))", ["nil: 0 <= 10 <= 5, so t"]),
        ("(and (minusp gauge) (< 1 2))", ["nil: 10 < 0", "so nil"]),
        ("(low)", ["t: 10 < 20", "t"]),
    ],
)
def test_each_comparison_shows_its_sides(tall, test, remarks):
    text = f"{TANK} (defun low () (< gauge 20)) (defcontroller (if {test} (act 1) (act 2))) (step)"
    assert re.findall(r"; (.*)", last_screen(tall(text))) == remarks


def test_every_signal_has_its_values_and_history(tall):
    answer = tall(TANK + "(step 3)")
    screen = last_screen(answer)
    assert "step 3: flow 3 (clipped from 17900), reward -7" in answer.messages
    assert row(screen, "gauge")[:2] == ["50", "70"]
    assert row(screen, "level (hidden)")[:2] == ["5", "7"]
    assert row(screen, "pipe[1] (hidden)")[:2] == ["3", "3"]
    assert row(screen, "calls")[0] == "3"
    assert row(screen, "(integral e) in law")[0] == str(8990 + 8970 + 8950)
    assert row(screen, "flow") == ["clipped", "3", "0", "\u2588" * 3, "3"]


def test_the_last_move_of_an_episode_shows_where_it_ended(tall):
    screen = last_screen(tall(TANK + "(watch (* 2 level)) (step 100)"))
    assert row(screen, "level (hidden)")[:2] == ["199", "201"]
    assert row(screen, "(* 2 level)")[:2] == ["398", "402"]
    assert row(screen, "calls")[0] == "100"


def test_the_scales_hold_still(tall):
    screens = tall(CARTPOLE + "(step 7)" * 12 + "(back 30)").messages.split("\nepisode ")[1:]
    assert len(screens) == 13
    for name in ("pos", "vel", "angle", "spin"):
        assert len({tuple(row(screen, name)[2::2]) for screen in screens}) == 1


def test_a_gym_scale_goes_from_a_tenth_of_the_bounds_to_the_whole(tall):
    text = '(in-world "gym:CartPole-v1") (defcontroller (push-left))' + "(step)" * 8
    screens = tall(text, seed=2).messages.split("\nepisode ")[1:]
    assert {tuple(row(screen, "pos")[2::2]) for screen in screens} == {("-0.48", "0.48")}
    ends = [row(screen, "angle")[-1] for screen in screens]
    assert list(dict.fromkeys(ends)) == ["0.0419", "0.4189"]


@given(
    st.lists(st.lists(st.floats(allow_nan=False, min_value=-1e200, max_value=1e200)), max_size=4)
)
def test_a_scale_holds_its_values_and_never_narrows(batches):
    scale = None
    for values in batches:
        old, scale = scale, widened(scale, values)
        low, high = scale or (-1e-300, 1e-300)
        assert low < high and all(low <= value <= high for value in [*values, *(old or ())])
        assert widened(scale, values) == scale


def test_a_watch_has_a_past_and_reads_every_kind_of_signal(tall):
    text = f"""{TANK} (step 80) (defun twice (n) (* 2 n))
    (watch (twice (+ gauge level flow reward calls e))) (watch (integral level))
    (watch gauge 0 5000) (watch (getf (now) :step)) (back 70) (jump 90)"""
    screen = last_screen(tall(text))
    total = 2 * (1790 + 179 + 3 - 181 + 90 + 7210)
    assert re.search(rf"(?m)^\(twice .* {total} ", screen)
    assert row(screen, "(integral level)")[:2] == [str(90**2), str(91**2)]
    assert row(screen, "(getf (now) :step)")[0] == "90"
    assert row(screen, "gauge")[2::2] == ["0", "5000"]


def test_no_number_is_cut_short(tall):
    screen = last_screen(tall(TANK + "(watch (expt 10 400)) (watch -1.234e-100) (step)"))
    assert row(screen, "(expt 10 400)")[0] == "1.000e+400"
    assert row(screen, "-1.234e-100")[0] == "-1.2e-100"


def test_a_watch_changes_nothing_and_its_errors_stay_in_its_row(tall):
    plain = tall(TANK + "(run)").values[-1]
    watches = "(watch (setf (car pipe) (incf calls))) (watch (/ 1 0)) (watch (act 1))"
    answer = tall(f"{TANK} {watches} (step 5) calls (unwatch (/ 1 0)) (unwatch) (run)")
    assert answer.values[-4:] == ["5", "((setf (car pipe) (incf calls)) (act 1))", "nil", plain]
    assert "zero" in answer.messages and "a watch cannot act" in answer.messages


def test_the_prompt_sees_the_locals_of_a_paused_move(piped):
    text = TANK + "(setq e 'mine) (step-expr 3) e (step-expr 2) (list e calls) (inspect) (step) e"
    values = piped(text).values
    assert values[6:10] == ["(act (law e))", "8990.0", "(incf calls)", "(8990.0 0)"]
    assert values[10:12] == ["Local variables:", "  e  8990.0"] and "  level  1.0" in values
    assert values[-1] == "mine"


def test_a_state_that_is_set_is_replayed(piped):
    text = f"""{TANK} (step 2) (set-state :level 50 :leak 0 :pipe #(1 2)) gauge (step) (jump 0)
    gauge (jump 3) (jump 101) (set-state)"""
    state, gauge, step, _, first, again, _, later = piped(text).values[-8:]
    assert (state, gauge, first) == (
        "(:level 50.0 :count 2 :pipe (1.0 2.0) :leak 0.0)",
        "500.0",
        "10.0",
    )
    assert step == again and step.endswith(":state (530.0))")
    assert later == "(:level 4.0 :count 1 :pipe (3.0 0.0) :leak 0.0)"


def test_setting_a_state_to_itself_leaves_the_later_luck(piped):
    start = '(in-world "motor") (defcontroller (act 1)) (step 3)'
    same = "(apply #'set-state (set-state))"
    assert piped(f"{start} {same} (run)").values[-1] == piped(f"{start} (run)").values[-1]


@pytest.mark.parametrize(
    ("world", "setting", "state"),
    [("small-maze", ":x 3 :y 1", "(3 1)"), ("racetrack", ":vx 2 :vy 1", "2 1)")],
)
def test_the_place_on_a_map_can_be_set(piped, world, setting, state):
    assert state in piped(f'(in-world "{world}") (set-state {setting}) (now)').values[-1]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("(set-state :levl 1)", "no state variable `levl`; did you mean `level`?"),
        ("(set-state :level 9 :count 0.5)", "`count` is a whole number, not 0.5"),
        ("(set-state :pipe '(1 a))", "`pipe[1]` is a number"),
        ("(set-state :level)", "in pairs"),
        ("(what-if :level 1)", "no observation `level`; it has gauge"),
        ("(watch levl)", "did you mean `level`?"),
        ("(watch level 1 0)", "the lower first"),
        ("(source 'lew)", "did you mean `law`?"),
        ('(break "at ~a" 1)', "break: at 1; only within a controller's move"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(piped, form, message):
    answer = piped(f"{TANK} (step 2) (act 2) (back) {form} (step)", failing=True)
    assert message in answer.messages
    assert answer.values[-1] == "(:step 3 :action (act 2.0) :reward -6.0 :state (60.0))"


@pytest.mark.parametrize(
    ("world", "form", "message"),
    [
        ("small-maze", "(set-state :x 0 :y 2)", "(0, 2) is not a cell"),
        ("racetrack", "(set-state :vx 9)", "whole numbers from 0"),
        ("gym:CartPole-v1", "(set-state :angle 0)", "keeps its state to itself"),
    ],
)
def test_a_state_that_cannot_be_set(piped, world, form, message):
    assert message in piped(f'(in-world "{world}") {form}', failing=True).messages


def test_what_if_takes_names_and_uses_the_memory_as_it_stands(piped):
    text = f"""{TANK} (defcontroller (act (/ (integral gauge) 100))) (step 2)
    (what-if :gauge 100) (what-if :obs-0 100) (what-if 100)"""
    assert piped(text).values[-3:] == ["((act 1.11))"] * 3


def test_break_pauses_a_move_and_is_harmless_elsewhere(piped):
    Path("b.sexp").write_text("""(in-world "cartpole" :max-steps 9 :episodes 1)
    (let ((n (clock))) (when (member n '(3 5)) (princ "!") (break "n is ~a" n)) (act (mod n 2)))""")
    answer = piped("(run) n (continue) n (step) (run)", "b.sexp")
    assert [value.split(" :state")[0] for value in answer.values] == [
        *("!", "nil", "3", "!", "(:step 5", "5", "(:step 6 :action (push-right) :reward 1.0", "9.0")
    ]
    assert "break: n is 3" in answer.messages and '\u00bb(break "n is ~a" n)' in answer.messages
    assert sexp_rgp.run("b.sexp", seed=1).fitness == 9
    refused = piped("(export '(progn (break) (act 0)))", "b.sexp", failing=True)
    assert "`break` cannot be used outside" in refused.messages


def test_a_breakpoint_may_read_hidden_state_and_controls(piped):
    text = TANK + "(break-when (and (> level 200) (= flow 3))) (getf (continue) :step)"
    assert piped(text).values[-1] == "100"


def test_a_quiet_run_sweeps_a_variable(piped):
    text = f"""{TANK} (defcontroller (act *gain*))
    (time (loop for g in '(1 2 3) do (setf *gain* g) collect (run :quiet t)))"""
    answer = piped(text)
    assert answer.values[-1] == "(-100.0 -5150.0 -10200.0)"
    assert re.fullmatch(r"; [\d.]+ s of real time, [\d.]+ s of .*CPU time\n", answer.messages)


def test_source_and_inspect(piped):
    text = """(defun f (x) ; why
      (* 2 x)) (source 'f) (source #'f) (inspect '(:a 1 :bb (2))) (inspect '(7 . 8))"""
    assert piped(text).values[1:] == [
        *["(defun f (x) ; why", "      (* 2 x))", "nil"] * 2,
        *("(:a 1 :bb (2)) is of type cons:", "  :a   1", "  :bb  (2)", "nil"),
        *("(7 . 8) is of type cons:", "  0     7", "  tail  8", "nil"),
    ]


@pytest.mark.parametrize(("columns", "lines"), [(80, 24), (200, 30), (30, 10)])
def test_many_signals_fit_with_those_that_matter(piped, monkeypatch, columns, lines):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("LINES", str(lines))
    state = " ".join(f"(s{n} {n}.0)" for n in range(90))
    text = (
        f"(defworld big (:state {state}) (:controls (u 0 1)) (:reward 0)) (defcontroller (act s77))"
    )
    shown = piped(text + "(step)").messages.splitlines()
    assert max(map(len, shown)) <= columns and len(shown) <= max(lines - 4, 9)
    if columns >= 80:
        assert row("\n".join(shown), "s77")[:2] == ["77", "77"] and "more, which" in shown[-1]
    assert "s89" in piped(text + "(show :all t)").messages
