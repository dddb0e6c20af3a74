"""The user's own programs, as members of a search's first generation."""

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.engine.translation import seed_tree
from sexp_rgp.ir.tree import Node
from sexp_rgp.search.job import Job
from sexp_rgp.syntax.errors import RgpError


def seed_trees(job: Job, max_nodes: int) -> list[Node]:
    trees = []
    for program in job.starters:
        Phenotype(program.unshared(), job.world)  # for its errors, which are the clearest
        trees.append(seed_tree(program, job.world))
        if (nodes := trees[-1].count_nodes()) > max_nodes:
            message = f"this controller has {nodes:,} nodes; `max_nodes` is {max_nodes:,}"
            raise RgpError(message, program.span)
    return trees
