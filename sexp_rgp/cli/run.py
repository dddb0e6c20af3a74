"""`rgp run`: one lifetime."""

import sys
from typing import Annotated

import typer

from sexp_rgp.cli import options

EXAMPLE = "rgp run figure-8-simplified --world small-maze --episodes 5 --seed 1"


def command(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Episodes to live.")] = None,
    seed: options.SeedOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Give a controller one lifetime, and show how it did."""
    from sexp_rgp.agent.lifetime import live
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.settings import choose_seed

    loaded = load_program(program)
    opened = loaded.require_world(world, options.setting_changes(assignments, episodes=episodes))
    lifetime = live(loaded, opened, choose_seed(seed), output=sys.stderr)
    most = opened.settings.max_steps
    cuts = [each.steps for each in lifetime.episodes if not each.terminated and each.steps < most]
    if cuts and "max_steps" in opened.chosen:
        cause = f"{opened.base} itself truncated an episode after {cuts[0]:,} steps"
        print(f"note: {cause}, which max_steps = {most:,} cannot change", file=sys.stderr)
    if json:
        options.print_json(lifetime.summary())
    else:
        from sexp_rgp.views.terminal.console import results
        from sexp_rgp.views.terminal.learning import lifetime_view

        results().print(lifetime_view(lifetime))
