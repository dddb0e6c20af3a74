"""A lifetime in words and tables: its episodes, choices, updates and qtable."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from sexp_rgp.agent.choices import Choice, Decision, Update
from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.learning.q_lambda import EXPLORING, FREE_TRIAL, ONLY_OPTION
from sexp_rgp.settings import Settings
from sexp_rgp.syntax.forms import Cons, Form, size
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.wording import counted, decimals
from sexp_rgp.views.rollouts import ending_of
from sexp_rgp.views.terminal.console import table

SHOWN_EPISODES = 20
_LONGEST_OPTION = 24


def option_name(option: Form) -> str:
    is_bare_call = type(option) is Cons and option.cdr is None
    return brief(option.car if is_bare_call else option, _LONGEST_OPTION)


def number(value: float, digits: int = 4) -> str:
    """To this many significant digits, but with none before the point lost."""
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e9 else f"{value + 0.0:.{digits}g}"


def event_lines(
    events: Sequence[Update | Decision], settings: Settings, most_credits: int | None = None
) -> list[Text]:
    lines: list[Text] = []
    has_decided = False
    for event in events:
        if isinstance(event, Decision):
            lines += _decision_lines(event, settings)
            has_decided = True
        else:
            # An update waits for the next qstate, so the first in a move is for an earlier one.
            lines += _update_lines(event, most_credits, is_late=not has_decided)
    return lines


def _decision_lines(decision: Decision, settings: Settings) -> list[Text]:
    choice, is_tie = decision.choice, decision.values.count(max(decision.values)) > 1
    reason = {
        ONLY_OPTION: "its only option",
        FREE_TRIAL: f"a free trial, of {settings.free_trials}",
        EXPLORING: f"exploring, with epsilon {settings.epsilon:g}",
    }.get(decision.reason, "greedy, on a tie" if is_tie else "greedy")
    picked = option_name(choice.options[decision.option])
    heading = Text.assemble((f"choice {choice.index}", "bold"), " picks ", (picked, "bold"))
    heading.append(f" on visit {decision.visits:,}: {reason}")
    return [heading, Text.assemble("  Q  ", _values(choice, decision.values, decision.option))]


def _values(choice: Choice, values: Sequence[float], marked: int | None) -> Text:
    """Each option with its value, and one of them in brackets."""
    pairs = zip(choice.options, values, strict=True)
    texts = [f"{option_name(option)} {number(value, 3)}" for option, value in pairs]
    parts = [Text(f"[{t}]", "bold green") if i == marked else Text(t) for i, t in enumerate(texts)]
    return Text("  ").join(parts)


def _update_lines(update: Update, most_credits: int | None, is_late: bool) -> list[Text]:
    credits = update.credits[:most_credits]
    heading = Text.assemble(("update", "bold"), " for the last choice" if is_late else "")
    heading.append(f": reward {number(update.reward)}, TD error {number(update.td_error)}")
    if len(credits) < len(update.credits):
        heading.append(f" ({len(update.credits):,} credited)", "dim")
    return [heading] + [
        Text(
            f"  choice {choice.index} {option_name(choice.options[option])}:"
            f" Q {number(before)} \u2192 {number(after)}, trace {eligibility:.2g}"
        )
        for choice, option, eligibility, before, after in credits
    ]


def qtable_view(choices: Sequence[Choice]) -> Table:
    """A row for each qstate. The option that back-coding would keep is in brackets."""
    rows = (
        (str(each.index), f"{each.visits:,}", _values(each, each.values, each.best_option))
        for each in choices
    )
    view = table(["choice", "visits", "Q-values"], rows, words=2)
    for row, choice in zip(view.rows, choices, strict=True):
        row.style = None if choice.visits else "dim"
    return view


def lifetime_view(lifetime: Lifetime) -> RenderableType:
    rows = [
        [str(n), str(e.steps), f"{e.total:.6g}", ending_of(e, lifetime.world)]
        for n, e in enumerate(lifetime.episodes, 1)
    ]
    if len(rows) > SHOWN_EPISODES:
        rows[SHOWN_EPISODES // 2 : -SHOWN_EPISODES // 2] = [["..."]]
    nodes = size(lifetime.phenotype.program.controller)
    cost = "" if lifetime.cost is None else f"cost {lifetime.cost}, "
    if (expected := lifetime.expected_cost) is not None:
        cost = f"expected cost {expected:g}, "
    return Group(
        table(["episode", "steps", "return", "ending"], rows, words=3),
        f"{cost}fitness {decimals(lifetime.fitness)}, mean return {lifetime.mean_return:.6g},"
        f" {counted(nodes, 'node')} ({lifetime.world.name}, seed {lifetime.seed})",
    )
