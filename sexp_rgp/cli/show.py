"""`rgp show`: a controller's policy and route, and a run's curves."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sexp_rgp.cli import options
from sexp_rgp.syntax.errors import RgpError

if TYPE_CHECKING:
    from sexp_rgp.views.rollouts import Rollout

EXAMPLE = "rgp show figure-8-simplified --world small-maze --out route.png"
FORMATS = ("png", "svg", "gif")


def command(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .png or .svg of the policy, or a .gif of an episode."),
    ] = None,
    axes: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="The observations to draw over. By default the most used."
        ),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Episodes to live. The last is shown.")
    ] = None,
    seed: options.SeedOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Show a controller's policy and route after a lifetime, a run's curves, or a bare map."""
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.settings import choose_seed
    from sexp_rgp.views.planes import axis_indices
    from sexp_rgp.views.rollouts import watch

    format = out.suffix.lower().removeprefix(".") if out else None
    if out and format not in FORMATS:
        raise RgpError(f"cannot tell what to draw in {out}; name a .png, .svg or .gif file")
    if options.is_map(program):
        _show_map(program, out, format)
        return
    folder = Path(program) if Path(program).is_dir() else None
    names, seed = (axes or "").replace(",", " ").split(), choose_seed(seed)
    changes = options.setting_changes(assignments, episodes=episodes)
    rollout = None
    if not folder or (folder / "best.sexp").exists() or format == "gif":
        loaded = load_program(program)
        try:
            opened = loaded.require_world(world, changes)
        except RgpError as error:
            if not folder or world or changes or format == "gif":
                raise
            print(f"Showing only the curves: {error.message}", file=sys.stderr)
        else:
            axis_indices(opened, names)  # refuse a wrong name before the wait for a lifetime
            rollout = watch(loaded, opened, seed)
    title = f"{program} in {rollout.world.name}" if rollout else ""
    if out and format:
        _save(rollout, title, names, folder, out, format)
    else:
        _print(rollout, names, folder)


def _show_map(name: str, out: Path | None, format: str | None) -> None:
    from sexp_rgp.syntax.files import write_atomically
    from sexp_rgp.views.plots.drawing import default_style
    from sexp_rgp.views.terminal.console import results
    from sexp_rgp.views.terminal.maps import MapView
    from sexp_rgp.worlds.catalog import open_world

    grid = open_world(name).grid
    assert grid is not None
    if not out or not format:
        results().print(MapView(grid))
        return
    if format == "gif":
        raise RgpError(f"a film needs a controller, as in: rgp show PROGRAM --world {name}")
    with default_style():
        from sexp_rgp.views.plots.policies import map_picture

        write_atomically(out, map_picture(grid, format))
    print(f"Saved as {out}", file=sys.stderr)


def _print(rollout: "Rollout | None", axes: list[str], folder: Path | None) -> None:
    from rich.console import Group, RenderableType

    from sexp_rgp.views.terminal.console import results
    from sexp_rgp.views.terminal.scenes import world_policy_view

    parts: list[RenderableType] = []
    if folder:
        from sexp_rgp.views.terminal.runs import curves_view

        parts += [curves_view(folder), *[""] * bool(rollout)]
    if rollout:
        policy = world_policy_view(rollout.lifetime.phenotype, rollout.states, axes)
        parts += [policy, rollout.caption()]
    results().print(Group(*parts))


def _save(
    rollout: "Rollout | None",
    title: str,
    axes: list[str],
    folder: Path | None,
    out: Path,
    format: str,
) -> None:
    from sexp_rgp.syntax.files import write_atomically
    from sexp_rgp.views.plots.drawing import default_style

    if rollout and format == "gif":
        from sexp_rgp.views.plots.films import film

        write_atomically(out, film(rollout))
    else:
        with default_style():
            from sexp_rgp.views.plots.policies import picture

            write_atomically(out, picture(rollout, title, axes, folder, format))
    print(*[rollout.caption()] if rollout else [], f"Saved as {out}", file=sys.stderr)
