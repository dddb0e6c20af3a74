"""Q(lambda) with replacing traces and free trials (Downing, section 4).

An episode is `begin_episode`, then `decide` at each choice and `reinforce` after each step,
then `end_episode`. Every loop that runs an agent, in Python or compiled, calls just these.
"""

from sexp_rgp.learning.backups import count_transition, sweep
from sexp_rgp.learning.qtable import NONE, QTable, best_option, best_value
from sexp_rgp.randomness import below, uniform

# Why an option was picked.
ONLY_OPTION, FREE_TRIAL, EXPLORING, GREEDY = range(4)


def begin_episode(table: QTable) -> None:
    status = table.status[0]
    status["traces"] = 0
    status["sap"] = NONE
    status["chanced"] = False


def decide(table: QTable, qstate: int) -> tuple[int, int]:
    """Learn from having reached this qstate, then pick one of its options. Also says why."""
    learn(table, qstate)
    option, reason = pick(table, qstate)
    sap = table.qstates[qstate]["first_sap"] + option
    table.qstates[qstate]["visits"] += 1
    table.saps[sap]["tried"] = True
    replace_trace(table, qstate, sap)
    status = table.status[0]
    status["qstate"], status["sap"] = qstate, sap
    # Adding to -0.0 changes no number at all, so the compiler can leave that addition out.
    status["reward"], status["discount"], status["decay"] = -0.0, 1.0, 1.0
    return option, reason


def reinforce(table: QTable, reward: float) -> None:
    """Add a step's reward to the waiting update. Choices within one step have none between."""
    status = table.status[0]
    status["reward"] += status["discount"] * reward
    status["discount"] *= table.rates.gamma
    status["decay"] *= table.rates.gamma * table.rates.lambda_


def end_episode(table: QTable, terminated: bool) -> None:
    """Make the last update, and then any full backup that is due."""
    status = table.status[0]
    learn(table, last_qstate(table, terminated))
    status["sap"] = NONE
    status["episodes"] += 1
    if table.rates.backup_every > 0 and status["episodes"] % table.rates.backup_every == 0:
        for _ in range(table.rates.backup_sweeps):
            sweep(table)


def last_qstate(table: QTable, terminated: bool) -> int:
    """What follows an episode. A time-out is no true end, so the last qstate stands for it."""
    return NONE if terminated else int(table.status[0]["qstate"])


def lives_on(table: QTable, episodes: int, optional: bool) -> bool:
    """Whether another episode follows. Optional ones need something left to chance (4.4)."""
    status = table.status[0]
    return bool(status["episodes"] < episodes and (status["chanced"] or not optional))


def td_error(table: QTable, next_qstate: int) -> float:
    """The bracket in equation 1, for the waiting decision."""
    status = table.status[0]
    next_value = 0.0 if next_qstate == NONE else best_value(table, next_qstate)
    target = status["reward"] + status["discount"] * next_value
    return float(target - table.saps[status["sap"]]["value"])


def learn(table: QTable, next_qstate: int) -> None:
    """Equation 3: every pair moves by alpha * delta * e(s, a). Then the traces decay."""
    status = table.status[0]
    if status["sap"] == NONE:
        return
    change, decay = table.rates.alpha * td_error(table, next_qstate), status["decay"]
    for index in range(status["traces"]):
        trace = table.traces[index]
        table.saps[trace["sap"]]["value"] += change * trace["eligibility"]
        trace["eligibility"] *= decay
    if decay == 0.0:
        status["traces"] = 0  # so that one-step TD pays nothing for traces
    if table.rates.backup_every > 0:
        count_transition(table, next_qstate)


def replace_trace(table: QTable, qstate: int, sap: int) -> None:
    """Set e(s, a) to 1. It takes the place of any sibling's trace, which resets that to 0."""
    status = table.status[0]
    index = table.qstates[qstate]["trace"]
    if index >= status["traces"] or table.traces[index]["qstate"] != qstate:
        index = table.qstates[qstate]["trace"] = status["traces"]
        status["traces"] += 1
    trace = table.traces[index]
    trace["qstate"], trace["sap"], trace["eligibility"] = qstate, sap, 1.0


def pick(table: QTable, qstate: int) -> tuple[int, int]:
    options = table.qstates[qstate]["options"]
    if options == 1:
        return 0, ONLY_OPTION
    if table.qstates[qstate]["visits"] < table.rates.free_trials:
        return pick_at_random(table, options), FREE_TRIAL
    if table.rates.epsilon > 0.0 and uniform(table.stream) < table.rates.epsilon:
        return pick_at_random(table, options), EXPLORING
    table.status[0]["chanced"] = True
    return pick_greedily(table, qstate), GREEDY


def pick_at_random(table: QTable, options: int) -> int:
    table.status[0]["chanced"] = True
    return below(table.stream, options)


def pick_greedily(table: QTable, qstate: int) -> int:
    """The option with the highest value; on a tie, any of them with equal chance."""
    best, highest, second = best_option(table, qstate)
    return break_tie(table, qstate, highest) if second >= highest else best


def break_tie(table: QTable, qstate: int, highest: float) -> int:
    first, options = table.qstates[qstate]["first_sap"], table.qstates[qstate]["options"]
    ties = 0
    for option in range(options):
        ties += table.saps[first + option]["value"] == highest
    skip, best = below(table.stream, ties), 0
    for option in range(options):
        skip -= table.saps[first + option]["value"] == highest
        best += skip >= 0
    return best
