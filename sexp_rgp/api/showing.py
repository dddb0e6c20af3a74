"""Showing programs' signals, a controller's policy and route, a run's curves, or a bare world."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType

from sexp_rgp.agent.program import load_program
from sexp_rgp.api.controller import Controller, programs_in
from sexp_rgp.settings import choose_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import write_atomically
from sexp_rgp.views.planes import axis_indices
from sexp_rgp.views.rollouts import Rollout, watch_together
from sexp_rgp.views.terminal.console import as_text, spaced
from sexp_rgp.views.terminal.runs import Curves, curves_in, is_quick
from sexp_rgp.views.terminal.signal_charts import SignalCharts, signal_charts
from sexp_rgp.worlds import is_world_file
from sexp_rgp.worlds.catalog import bundled_worlds, open_world
from sexp_rgp.worlds.gym import is_gym
from sexp_rgp.worlds.world import World

FORMATS = ("png", "svg", "pdf", "gif")


@dataclass(repr=False)
class Shown:
    """What there is to draw: a world alone; or rollouts, a run's curves, or both.

    Rollouts are drawn as `charts` if there are any, and else as a policy.
    """

    name: str
    rollouts: Mapping[str, Rollout] = field(default_factory=dict)
    charts: SignalCharts | None = None
    axes: Sequence[str] = ()
    curves: Curves | None = None
    world: World | None = None

    @property
    def rollout(self) -> Rollout | None:
        return next(iter(self.rollouts.values()), None)

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.catalog import interface_view
        from sexp_rgp.views.terminal.maps import MapView
        from sexp_rgp.views.terminal.scenes import world_policy_view

        if self.world:
            return MapView(self.world.grid) if self.world.grid else interface_view(self.world)
        parts: list[RenderableType] = [self.curves] if self.curves else []
        if self.charts:
            parts.append(self.charts)
        elif rollout := self.rollout:
            policy = world_policy_view(rollout.lifetime.phenotype, rollout.states, self.axes)
            parts.append(Group(policy, rollout.policy_caption()))
        return spaced(parts)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_png_(self) -> bytes | None:
        return None if self.world and not self.world.grid else self.image("png")

    def save(self, path: str | Path) -> None:
        """Write a .png, .svg or .pdf picture, or a .gif of the episode."""
        write_atomically(Path(path), self.image(format_of(Path(path))))

    def image(self, format: str) -> bytes:
        from sexp_rgp.views.plots.drawing import default_style

        if format == "gif":
            from sexp_rgp.views.plots.films import film

            if self.rollout is None:
                raise self._needs_controller("a film")
            if len(self.rollouts) > 1:
                raise RgpError("a film shows one program; for several, name a .png, .svg or .pdf")
            return film(self.rollout)
        with default_style():
            from sexp_rgp.views.plots.policies import map_picture, picture

            if self.world and self.world.grid:
                return map_picture(self.world.grid, format)
            if self.world:
                raise self._needs_controller("a picture of this world")
            title = f"{self.name} in {self.rollout.world.name}" if self.rollout else ""
            return picture(self.charts or self.rollout, title, self.axes, self.curves, format)

    def _needs_controller(self, what: str) -> RgpError:
        return RgpError(f"{what} needs a controller, as in: rgp show PROGRAM --world {self.name}")


def format_of(path: Path) -> str:
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise RgpError(f"cannot tell what to draw in {path}; name a .pdf, .png, .svg or .gif file")
    return format


def names_in(given: str | Sequence[str]) -> list[str]:
    """A list as it is, or a text such as "angle, spin" split at its commas and spaces."""
    return re.findall(r"[^,\s]+", given) if isinstance(given, str) else list(given)


def show(
    named: Sequence[tuple[str, Controller]],
    world: str | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    signals: Sequence[str] | None = None,
    axes: Sequence[str] = (),
    seed: int | None,
) -> Shown:
    """Programs on the same episode. With `signals` empty, the usual ones are drawn.

    With None, so they are for several programs, or in a world that has no drawing of its own.
    """
    from sexp_rgp.runs.evaluation import candidates_of

    if axes and (signals is not None or len(named) > 1):
        raise RgpError("axes are for one program's policy, and not for signals against time")
    if not named:
        raise RgpError("there is no program to show")
    worlds = [controller.open_world(world, changes) for _, controller in named]
    candidates = candidates_of(programs_in(named, worlds), worlds)
    opened = candidates[0].world
    axis_indices(opened, axes)  # refuse a wrong name before the wait for a lifetime
    names = [name for name, _ in named]
    if len(set(names)) < len(names):
        names = [f"#{number} {name}" for number, name in enumerate(names, 1)]
    lived = watch_together([(one.program, one.world) for one in candidates], choose_seed(seed))
    shown = Shown(", ".join(names), dict(zip(names, lived, strict=True)), axes=axes)
    if signals is not None or len(named) > 1 or not (axes or opened.drawing):
        shown.charts = signal_charts(shown.rollouts, signals or ())
    return shown


def notebook_picture(
    controller: Controller, seed: int, curves: Curves | None = None
) -> bytes | None:
    """Its last episode, if that is quick to live again: on a map, or else as signals."""
    world, shown = controller.require_world(), Shown("")
    if is_quick(world):
        with suppress(RgpError):  # a world that fails now must not hide the result
            shown = show(
                [("controller", controller)], signals=None if world.grid else (), seed=seed
            )
    shown.curves = curves
    return shown.image("png") if shown.rollouts or curves else None


def show_file(
    name: str,
    world: str | None,
    changes: Mapping[str, Any],
    *,
    signals: Sequence[str] | None,
    axes: Sequence[str],
    seed: int | None,
    on_failure: Callable[[RgpError], None] | None,
) -> Shown:
    """A program, a world or a run folder.

    With `on_failure`, a run whose champion's world cannot be opened still has its curves.
    """
    is_world_name = is_gym(name) or name.lower() in bundled_worlds()
    if is_world_file(name) or (is_world_name and not Path(name).exists()):
        return Shown(name, world=open_world(name, changes))
    folder = Path(name) if Path(name).is_dir() and signals is None else None
    if folder and on_failure and not (folder / "best.sexp").exists():
        return Shown(name, curves=curves_in(folder))
    program = load_program(name)
    try:
        controller = Controller(program, program.require_world(world, changes))
    except RgpError as error:
        if not folder or on_failure is None or world or changes:
            raise
        on_failure(error)
        return Shown(name, curves=curves_in(folder))
    shown = show([(name, controller)], signals=signals, axes=axes, seed=seed)
    shown.curves = curves_in(folder) if folder else None
    return shown
