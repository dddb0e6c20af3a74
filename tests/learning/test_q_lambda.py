"""Small cases worked out by hand from Downing's equations 1, 3 and 4."""

from collections import Counter
from itertools import product

import pytest

from sexp_rgp.learning import q_lambda as q
from sexp_rgp.learning.qtable import NONE, add_qstate, best_option, best_tried_option, new_qtable
from sexp_rgp.randomness import below, new_stream
from sexp_rgp.settings import Settings


def table_with(*options, **settings):
    table = new_qtable(Settings(**settings), 8, 32, 32)
    for index, count in enumerate(options):
        add_qstate(table, index, count)
    q.begin_episode(table)
    return table


def values(table):
    return table.saps["value"][: table.status[0]["saps"]].tolist()


def step(table, qstate, option, reward):
    """Decide, with the random stream set so that the free trial picks this option."""
    options = int(table.qstates[qstate]["options"])
    table.stream[0] = next(s for s in range(999) if below(new_stream(s), options) == option)
    assert q.decide(table, qstate)[0] == option
    q.reinforce(table, reward)


def test_traces_pass_credit_back_and_a_sibling_loses_its_trace():
    table = table_with(2, 1)  # A has options 0 and 1; B has one
    step(table, 0, 0, -1)
    step(table, 1, 0, 2)
    # delta = -1 + 0.9 * 0 - 0, and only (A, 0) is eligible.
    assert values(table) == pytest.approx([-0.1, 0, 0])
    step(table, 0, 1, 10)
    # delta = 2 + 0.9 * max(-0.1, 0) - 0, with e(B) = 1 and e(A, 0) = 0.81.
    assert values(table) == pytest.approx([-0.1 + 0.162, 0, 0.2])
    q.end_episode(table, terminated=True)
    # delta = 10, with e(A, 1) = 1 and e(B) = 0.81. Picking (A, 1) reset e(A, 0) to 0.
    assert values(table) == pytest.approx([0.062, 1.0, 0.2 + 0.81])


def test_a_trace_is_replaced_and_not_added_to():
    table = table_with(1)
    step(table, 0, 0, 0)
    step(table, 0, 0, 10)
    q.end_episode(table, terminated=True)
    assert values(table) == pytest.approx([1.0])


def test_a_time_out_looks_ahead_to_the_last_qstate_and_traces_clear():
    table = table_with(1, 1)
    step(table, 0, 0, 10)
    q.end_episode(table, terminated=True)
    q.begin_episode(table)
    step(table, 0, 0, 0)
    q.end_episode(table, terminated=False)
    assert values(table) == pytest.approx([1 + 0.1 * (0.9 * 1 - 1), 0])
    q.begin_episode(table)
    step(table, 1, 0, 10)
    q.end_episode(table, terminated=True)
    assert values(table) == pytest.approx([0.99, 1.0])


def test_unmonitored_steps_add_their_discounted_rewards_to_the_earlier_choice():
    table = table_with(1, 1)
    table.saps[1]["value"] = 5
    step(table, 0, 0, 1)
    q.reinforce(table, 2)
    step(table, 1, 0, 0)
    first = 0.1 * (1 + 0.9 * 2 + 0.81 * 5)
    assert values(table) == pytest.approx([first, 5])
    q.end_episode(table, terminated=True)
    assert values(table) == pytest.approx([first - 0.5 * 0.81**2, 4.5])


def test_choices_within_one_step_have_no_discount_between_them():
    table = table_with(1, 1)
    table.saps[1]["value"] = 5
    q.decide(table, 0)
    step(table, 1, 0, 15)
    q.end_episode(table, terminated=True)
    assert values(table) == pytest.approx([0.5 + 1.0, 5 + 1.0])


def test_free_trials_give_way_to_greed_with_ties_broken_at_random():
    table = table_with(4, free_trials=100, alpha=0)
    table.saps["value"][:4] = [1, 2, 0, 2]
    picks = [q.decide(table, 0) for _ in range(1100)]
    assert set(picks[:100]) == {(option, q.FREE_TRIAL) for option in range(4)}
    greedy = Counter(picks[100:])
    assert set(greedy) == {(1, q.GREEDY), (3, q.GREEDY)}
    assert 430 < greedy[1, q.GREEDY] < 570


def test_epsilon_explores_after_the_free_trials():
    table = table_with(2, free_trials=0, epsilon=0.25)
    reasons = Counter(q.decide(table, 0)[1] for _ in range(2000))
    assert 420 < reasons[q.EXPLORING] < 580


def test_a_one_way_choice_draws_nothing():
    table = table_with(1, epsilon=0.5)
    for _ in range(50):
        q.decide(table, 0)
    assert table.stream[0] == 0


@pytest.mark.parametrize(("sweeps", "expected"), [(1, [0.5, 10]), (2, [0.5 + 0.5 * 9, 10])])
def test_full_backups_are_synchronous_sweeps_over_counted_transitions(sweeps, expected):
    table = table_with(1, 1, alpha=0, backup_every=2, backup_sweeps=sweeps)
    step(table, 0, 0, 2)  # A leads to B once,
    step(table, 1, 0, 10)
    q.end_episode(table, terminated=True)
    assert values(table) == [0, 0]
    q.begin_episode(table)
    step(table, 0, 0, -1)  # and to the end once.
    q.end_episode(table, terminated=True)
    assert values(table) == pytest.approx(expected)


def test_the_best_option_is_the_first_best_among_those_tried():
    table = table_with(4, alpha=0)
    assert best_tried_option(table, 0) == NONE
    table.saps["value"][:4] = [0, -1, -2, -1]
    for option in (3, 2, 1):
        step(table, 0, option, 0)
    assert best_tried_option(table, 0) == 1


@pytest.mark.parametrize("options", [2, 3, 4, 5])
def test_the_best_option_and_the_runner_up_for_every_order_of_values(options):
    table = table_with(1, options)
    for row in product([-2.0, -1.0, 0.0, 3.0], repeat=options):
        table.saps["value"][1 : 1 + options] = row
        assert best_option(table, 1) == (row.index(max(row)), max(row), sorted(row)[-2])
