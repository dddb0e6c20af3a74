"""What the API's functions return. Each shows itself as the matching command would."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import RenderableType

from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.api.controller import Controller
from sexp_rgp.views.terminal.console import as_html, as_text
from sexp_rgp.views.terminal.learning import lifetime_view

if TYPE_CHECKING:
    from sexp_rgp.runs.plans import Run
    from sexp_rgp.search.performance import Evaluation
    from sexp_rgp.trees.diff.difference import Difference


class _Result(ABC):
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    @abstractmethod
    def __rich__(self) -> RenderableType: ...

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


class Lived(_Result):
    """One lifetime."""

    def __init__(self, lifetime: Lifetime) -> None:
        self._lifetime = lifetime
        self.fitness, self.mean_return = lifetime.fitness, lifetime.mean_return
        self.returns = [lifetime.world.rounded(episode.total) for episode in lifetime.episodes]
        self.seed = lifetime.seed

    @cached_property
    def learned(self) -> Controller:
        """The controller with what it learned back-coded."""
        return Controller(back_code(self._lifetime.phenotype), self._lifetime.world)

    def summary(self) -> dict[str, Any]:
        return self._lifetime.summary()

    def __rich__(self) -> RenderableType:
        return lifetime_view(self._lifetime)


class Evaluated(_Result):
    """Some programs' scores on the same lifetimes."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self.programs = list(evaluation.programs)
        self.lifetimes, self.seed = evaluation.lifetimes, evaluation.seed

    def summary(self) -> dict[str, Any]:
        return self._evaluation.summary()

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.evaluations import evaluation_view

        return evaluation_view(self._evaluation)


class Scored(NamedTuple):
    controller: Controller
    fitness: float
    standard_error: float


class Evolved(_Result):
    """One search. Its scores come from lifetimes that the search never saw."""

    def __init__(self, run: Run) -> None:
        self._run = run
        world, champion, front = (
            run.search_result.world,
            run.search_result.champion,
            run.search_result.front,
        )
        self.best = Controller(champion.program, world)
        self.fitness, self.standard_error = champion.fitness, champion.standard_error
        self.front = [
            Scored(Controller(one.program, world), one.fitness, one.standard_error) for one in front
        ]
        self.generations, self.seconds, self.seed = run.generations, run.seconds, run.plan.seed
        self.ending, self.folder = run.ending, run.folder
        compared = run.search_result.comparison
        self.comparison = Evaluated(compared) if isinstance(compared, tuple) else None

    def history(self) -> dict[str, list[Any]]:
        """Each column of history.csv, by name."""
        return self._run.history()

    def summary(self) -> dict[str, Any]:
        from sexp_rgp.runs.results import summary

        return summary(self._run)

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.runs import run_view

        return run_view(self._run)


class Diff(_Result):
    """True if the two programs differ."""

    def __init__(self, difference: Difference) -> None:
        self._difference = difference
        summary = difference.summary()
        self.edits: list[dict[str, Any]] = summary["edits"]
        self.changed_states: list[list[float]] | None = summary["changed_states"]
        self.same_behaviour = difference.behaviour.same if difference.behaviour else None

    def summary(self) -> dict[str, Any]:
        return self._difference.summary()

    def __bool__(self) -> bool:
        return bool(self._difference)

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.diff import DiffView

        return DiffView(self._difference)
