"""Showing a controller's policy and route, a run's curves, or a bare map."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Group, RenderableType

from sexp_rgp.agent.program import load_program
from sexp_rgp.api.jobs import Changes
from sexp_rgp.settings import choose_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.planes import axis_indices
from sexp_rgp.views.rollouts import Rollout, watch
from sexp_rgp.worlds import MAP_SUFFIXES
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.world import World


class Shown(NamedTuple):
    """What there is to draw: a world alone, or a rollout, a run folder's curves, or both."""

    name: str
    axes: Sequence[str] = ()
    rollout: Rollout | None = None
    folder: Path | None = None
    world: World | None = None

    def __rich__(self) -> RenderableType:
        from sexp_rgp.views.terminal.catalog import interface_view
        from sexp_rgp.views.terminal.maps import MapView
        from sexp_rgp.views.terminal.scenes import world_policy_view

        if self.world:
            return MapView(self.world.grid) if self.world.grid else interface_view(self.world)
        parts: list[RenderableType] = []
        if self.folder:
            from sexp_rgp.views.terminal.runs import curves_view

            parts.append(curves_view(self.folder))
        if rollout := self.rollout:
            policy = world_policy_view(rollout.lifetime.phenotype, rollout.states, self.axes)
            parts += ["", policy, rollout.caption()] if parts else [policy, rollout.caption()]
        return Group(*parts)

    def image(self, format: str) -> bytes:
        """A png or svg picture, or a gif of the episode."""
        from sexp_rgp.views.plots.drawing import default_style

        if format == "gif":
            from sexp_rgp.views.plots.films import film

            if self.rollout is None:
                raise self._needs_controller("a film")
            return film(self.rollout)
        with default_style():
            from sexp_rgp.views.plots.policies import map_picture, picture

            if self.world and self.world.grid:
                return map_picture(self.world.grid, format)
            if self.world:
                raise self._needs_controller("a picture of this world")
            title = f"{self.name} in {self.rollout.world.name}" if self.rollout else ""
            return picture(self.rollout, title, self.axes, self.folder, format)

    def _needs_controller(self, what: str) -> RgpError:
        return RgpError(f"{what} needs a controller, as in: rgp show PROGRAM --world {self.name}")


def show(
    name: str,
    world: str | None,
    changes: Changes,
    *,
    axes: Sequence[str],
    seed: int | None,
    on_failure: Callable[[RgpError], None] | None,
) -> Shown:
    """With `on_failure`, a run whose champion's world cannot be opened still has its curves."""
    if name.lower().endswith(MAP_SUFFIXES):
        return Shown(name, world=open_world(name, changes))
    folder, seed = Path(name) if Path(name).is_dir() else None, choose_seed(seed)
    if folder and on_failure and not (folder / "best.sexp").exists():
        return Shown(name, folder=folder)
    program = load_program(name)
    try:
        opened = program.require_world(world, changes)
    except RgpError as error:
        if not folder or on_failure is None or world or changes:
            raise
        on_failure(error)
        return Shown(name, folder=folder)
    axis_indices(opened, axes)  # refuse a wrong name before the wait for a lifetime
    return Shown(name, axes, watch(program, opened, seed), folder)
