"""The appendix's expansion: each choice form becomes an indexed closure that holds a qstate."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sexp_rgp.learning import q_lambda, qtable
from sexp_rgp.learning.qtable import NONE
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.operators import CHOICES, OPERATORS
from sexp_rgp.randomness import AGENT, derive
from sexp_rgp.settings import Settings
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, call
from sexp_rgp.syntax.source import Span

MAX_CHOICES = 200_000
_ARRAYS = ("qstates", "saps", "traces", "transitions", "status", "stream")


class Choice:
    """The closure that a choice form expands into. Calling it picks an option."""

    def __init__(self, learner: Learner, form: Cons, span: Span | None, qstate: int) -> None:
        self.learner = learner
        self.form = form  # `(choice ...)`, as written or as a macro gave it
        self.span = span  # the source that it came from: itself, or a macro use such as `(mvn)`
        self.options: tuple[Form, ...] = tuple(form.cdr)
        self.qstate = qstate
        self.index = qstate

    def __call__(self) -> int:
        return self.learner.decide(self)

    def __repr__(self) -> str:
        return f"#<choice {self.index}>"

    @property
    def visits(self) -> int:
        return int(self.learner.table.qstates[self.qstate]["visits"])

    @property
    def values(self) -> list[float]:
        """Q(s, a) for each option."""
        table = self.learner.table
        first = table.qstates[self.qstate]["first_sap"]
        return list(table.saps["value"][first : first + len(self.options)].tolist())

    @property
    def best_option(self) -> int | None:
        """The option that back-coding would keep; None if the choice was never visited."""
        option = qtable.best_tried_option(self.learner.table, self.qstate)
        return None if option == NONE else option


class Credit(NamedTuple):
    choice: Choice
    option: int
    eligibility: float
    before: float
    after: float


class Update(NamedTuple):
    """One use of equations 1 and 3."""

    reward: float
    td_error: float
    credits: tuple[Credit, ...]


class Decision(NamedTuple):
    choice: Choice
    option: int
    reason: int  # one of q_lambda's ONLY_OPTION, FREE_TRIAL, EXPLORING and GREEDY
    visits: int  # counting this one
    values: list[float]


def copy_of(table: qtable.QTable) -> qtable.QTable:
    return table._replace(**{name: getattr(table, name).copy() for name in _ARRAYS})


class Learner:
    """The qtable closure: one program's qstates, and the means to make and consult them."""

    def __init__(self, settings: Settings) -> None:
        self.table = qtable.new_qtable(settings, 0, 0, 0)
        self.by_qstate: list[Choice] = []
        # While this is a list, each update and decision is appended to it.
        self.events: list[Update | Decision] | None = None
        # While this is set, it picks every option, given the choice or the count of random
        # options, and nothing is learned or drawn.
        self.script: Callable[[Choice | int], int] | None = None
        # While this is set, one-way choices learn nothing. Any new choice clears it.
        self.is_idle = False

    def reseed(self, seed: int) -> None:
        self.table.stream[0] = derive(seed, AGENT)

    def install(self, interpreter: Interpreter, locate: Callable[[Cons], Span | None]) -> None:
        def expand(form: Cons) -> Form:
            return call("%select", self.add_choice(form, locate(form)), *form.cdr)

        for entry in (OPERATORS[code] for code in CHOICES):
            interpreter.define_form(
                entry.name, expand, parameters=entry.parameters, help=entry.help
            )

    def add_choice(self, form: Cons, span: Span | None) -> Choice:
        if len(self.by_qstate) >= MAX_CHOICES:
            raise RgpError(f"this program is over the limit of {MAX_CHOICES:,} choices", span)
        options, self.is_idle = len(list(form.cdr)), False
        self.table = qtable.with_room(self.table, options)
        qstate = qtable.add_qstate(self.table, len(self.by_qstate), options)
        self.by_qstate.append(Choice(self, form, span, qstate))
        return self.by_qstate[-1]

    def decide(self, choice: Choice) -> int:
        if self.script is not None:
            return self.script(choice)
        if self.is_idle:
            return 0
        self._before_update(choice.qstate)
        option, reason = q_lambda.decide(self.table, choice.qstate)
        if self.events is not None:
            self.events.append(Decision(choice, option, reason, choice.visits, choice.values))
        return option

    def pick_at_random(self, options: int) -> int:
        return self.script(options) if self.script else q_lambda.pick_at_random(self.table, options)

    def end_episode(self, terminated: bool) -> None:
        self._before_update(q_lambda.last_qstate(self.table, terminated))
        q_lambda.end_episode(self.table, terminated)

    def _before_update(self, next_qstate: int) -> None:
        if self.table.rates.backup_every:
            self.table = qtable.with_room(self.table, 0)
        if self.events is not None and self.table.status[0]["sap"] != NONE:
            self.events.append(self._preview_update(next_qstate))

    def _preview_update(self, next_qstate: int) -> Update:
        """What the waiting update will do, found by making it on a copy of the table."""
        table, trial = self.table, copy_of(self.table)
        q_lambda.learn(trial, next_qstate)
        credits = []
        for eligibility, sap, qstate in table.traces[: table.status[0]["traces"]].tolist():
            option = sap - int(table.qstates[qstate]["first_sap"])
            before, after = float(table.saps[sap]["value"]), float(trial.saps[sap]["value"])
            credits.append(Credit(self.by_qstate[qstate], option, eligibility, before, after))
        credits.sort(key=lambda credit: -credit.eligibility)
        reward = float(table.status[0]["reward"]) + 0.0  # never shown as -0
        return Update(reward, q_lambda.td_error(table, next_qstate), tuple(credits))
