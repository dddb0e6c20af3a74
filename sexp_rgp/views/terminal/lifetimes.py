"""How a lifetime went."""

from rich.console import Group, RenderableType
from rich.table import Table

from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.syntax.forms import size

SHOWN_EPISODES = 20


def lifetime_view(lifetime: Lifetime) -> RenderableType:
    table = Table(box=None, pad_edge=False)
    for heading in ("episode", "steps", "return", "ending"):
        table.add_column(
            heading, justify="left" if heading == "ending" else "right", overflow="fold"
        )
    half, count = SHOWN_EPISODES // 2, len(lifetime.episodes)
    for number, episode in enumerate(lifetime.episodes, 1):
        if count <= SHOWN_EPISODES or not half < number <= count - half:
            ending = "terminated" if episode.terminated else "timed out"
            table.add_row(str(number), str(episode.steps), f"{episode.total:.6g}", ending)
        elif number == half + 1:
            table.add_row("...")
    nodes = size(lifetime.phenotype.program.controller)
    cost = "" if lifetime.cost is None else f"cost {lifetime.cost}, "
    style = ".4f" if abs(lifetime.fitness) < 1e15 else ".6g"
    return Group(
        table,
        f"{cost}fitness {lifetime.fitness:{style}}, mean return {lifetime.mean_return:.6g},"
        f" {nodes} nodes ({lifetime.world.name}, seed {lifetime.seed})",
    )
