"""What the API's functions return. Each shows itself as the matching command would."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from sexp_rgp.api.controller import Controller

if TYPE_CHECKING:
    from rich.console import RenderableType

    from sexp_rgp.agent.lifetime import Lifetime
    from sexp_rgp.runs.plans import Run
    from sexp_rgp.runs.studies.analysis import StudyResult
    from sexp_rgp.search.performance import Evaluation
    from sexp_rgp.trees.diff.difference import Difference


class Report(ABC):
    """What a job found, for a person or as JSON."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    @abstractmethod
    def __rich__(self) -> RenderableType: ...

    def __repr__(self) -> str:
        from sexp_rgp.views.terminal.console import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from sexp_rgp.views.terminal.console import as_html

        return as_html(self)


class Lived(Report):
    """One lifetime."""

    def __init__(self, lifetime: Lifetime) -> None:
        self._lifetime = lifetime
        self.fitness, self.mean_return = lifetime.fitness, lifetime.mean_return
        self.seed = lifetime.seed

    @cached_property
    def returns(self) -> list[float]:
        return [self._lifetime.world.rounded(each.total) for each in self._lifetime.episodes]

    @cached_property
    def learned(self) -> Controller:
        """The controller with what it learned back-coded."""
        from sexp_rgp.agent.back_coding import back_code

        return Controller(back_code(self._lifetime.phenotype), self._lifetime.world)

    @property
    def notes(self) -> list[str]:
        """Where the world did not heed a setting."""
        world, episodes = self._lifetime.world, self._lifetime.episodes
        most = world.settings.max_steps
        cuts = [each.steps for each in episodes if not each.terminated and each.steps < most]
        if not cuts or "max_steps" not in world.chosen:
            return []
        cause = f"{world.base} itself truncated an episode after {cuts[0]:,} steps"
        return [f"{cause}, which max_steps = {most:,} cannot change"]

    def summary(self) -> dict[str, Any]:
        return self._lifetime.summary()

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.learning import lifetime_view

        return lifetime_view(self._lifetime)

    def _ipython_display_(self) -> None:
        from sexp_rgp.api.showing import notebook_picture
        from sexp_rgp.views.notebooks import display

        lived = Controller(self._lifetime.phenotype.program.unshared(), self._lifetime.world)
        display(self.__rich__(), png=notebook_picture(lived, self.seed))


class Evaluated(Report):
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


class Exported(str):
    """The text of a file."""

    notes: tuple[str, ...] = ()  # the scores that the command would report


class Scored(NamedTuple):
    controller: Controller
    fitness: float
    standard_error: float


class Evolved(Report):
    """One search. Its scores come from lifetimes that the search never saw."""

    def __init__(self, run: Run) -> None:
        self.run = run
        found = run.search_result
        world, champion, front = found.world, found.champion, found.front
        self.best = Controller(champion.program, world)
        self.fitness, self.standard_error = champion.fitness, champion.standard_error
        self.front = [
            Scored(Controller(one.program, world), one.fitness, one.standard_error) for one in front
        ]
        self.generations, self.seconds, self.seed = run.generations, run.seconds, run.plan.seed
        self.ending, self.folder = run.ending, run.folder
        compared = found.comparison
        self.comparison = Evaluated(compared) if isinstance(compared, tuple) else None
        self.teacher_fitness: float | None = run.plan.figures(run).get("teacher_fitness")

    def history(self) -> dict[str, list[Any]]:
        """Each column of history.csv, by name."""
        return self.run.history()

    def summary(self) -> dict[str, Any]:
        from sexp_rgp.runs.results import summary

        return summary(self.run)

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.cycles import cycle_view
        from sexp_rgp.views.terminal.runs import run_view

        return cycle_view(self.run) if self.run.plan.command == "cycle" else run_view(self.run)

    def _ipython_display_(self) -> None:
        from sexp_rgp.api.showing import notebook_picture
        from sexp_rgp.views.notebooks import display
        from sexp_rgp.views.terminal.runs import curves_of

        png = notebook_picture(self.best, self.seed, curves_of(self.run))
        display(self.__rich__(), self.best._repr_latex_(), png)


class Tuned(Evolved):
    """`best` is the original's text with new numbers, or as it was if none did clearly better."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        figures = run.plan.figures(run)
        self.start_fitness: float = figures["start_fitness"]
        self.kept_original: bool = figures["kept_original"]

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.tuning import tuning_view

        return tuning_view(self.run)


class Studied(NamedTuple):
    result: StudyResult
    text: str  # as in summary.txt


class Diff(Report):
    """True if the two programs differ."""

    def __init__(self, difference: Difference) -> None:
        self.difference = difference
        self.same_behaviour = difference.behaviour.same if difference.behaviour else None

    @cached_property
    def edits(self) -> list[dict[str, Any]]:
        return list(self.summary()["edits"])

    @cached_property
    def changed_states(self) -> list[list[float]] | None:
        states: list[list[float]] | None = self.summary()["changed_states"]
        return states

    def summary(self) -> dict[str, Any]:
        return self.difference.summary()

    def __bool__(self) -> bool:
        return bool(self.difference)

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.diff import DiffView

        return DiffView(self.difference)
