"""`rgp show`: a controller's policy and route, and a run's curves."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sexp_rgp.cli import options
from sexp_rgp.syntax.errors import RgpError

if TYPE_CHECKING:
    from sexp_rgp.views.outings import Outing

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
    from sexp_rgp.views.outings import watch
    from sexp_rgp.views.planes import axis_indices

    format = out.suffix.lower().removeprefix(".") if out else None
    if out and format not in FORMATS:
        raise RgpError(f"cannot tell what to draw in {out}; name a .png, .svg or .gif file")
    if options.is_map(program):
        _show_map(program, out, format)
        return
    folder = Path(program) if Path(program).is_dir() else None
    names, seed = (axes or "").replace(",", " ").split(), choose_seed(seed)
    changes = options.setting_changes(assignments, episodes=episodes)
    outing = None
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
            outing = watch(loaded, opened, seed)
    title = f"{program} in {outing.world.name}" if outing else ""
    if out and format:
        _save(outing, title, names, folder, out, format)
    else:
        _print(outing, names, folder)


def _show_map(name: str, out: Path | None, format: str | None) -> None:
    from sexp_rgp.syntax.files import write_atomically
    from sexp_rgp.views.drawing import default_style
    from sexp_rgp.views.maps import MapView
    from sexp_rgp.views.scenes import grid_of
    from sexp_rgp.views.terminal import results
    from sexp_rgp.worlds.catalog import open_world

    grid = grid_of(open_world(name))
    assert grid is not None
    if not out or not format:
        results().print(MapView(grid))
        return
    if format == "gif":
        raise RgpError(f"a film needs a controller, as in: rgp show PROGRAM --world {name}")
    with default_style():
        from sexp_rgp.views.pictures import map_picture

        write_atomically(out, map_picture(grid, format))
    print(f"Saved as {out}", file=sys.stderr)


def _print(outing: "Outing | None", axes: list[str], folder: Path | None) -> None:
    from rich.console import Group, RenderableType

    from sexp_rgp.views.scenes import world_policy_view
    from sexp_rgp.views.terminal import results

    parts: list[RenderableType] = []
    if folder:
        from sexp_rgp.views.curves import curves_view

        parts += [curves_view(folder), *[""] * bool(outing)]
    if outing:
        policy = world_policy_view(outing.lifetime.phenotype, outing.states, axes)
        parts += [policy, outing.caption()]
    results().print(Group(*parts))


def _save(
    outing: "Outing | None",
    title: str,
    axes: list[str],
    folder: Path | None,
    out: Path,
    format: str,
) -> None:
    from sexp_rgp.syntax.files import write_atomically
    from sexp_rgp.views.drawing import default_style

    if outing and format == "gif":
        from sexp_rgp.views.films import film

        write_atomically(out, film(outing))
    else:
        with default_style():
            from sexp_rgp.views.pictures import picture

            write_atomically(out, picture(outing, title, axes, folder, format))
    print(*[outing.caption()] if outing else [], f"Saved as {out}", file=sys.stderr)
