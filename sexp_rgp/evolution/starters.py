"""The user's own programs, as members of a search's first generation."""

from sexp_rgp.agent.genome import Genome
from sexp_rgp.agent.inlining import inline
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.agent.translation import to_genome
from sexp_rgp.evolution.job import Job
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World


def engine_genome(program: Program, world: World) -> Genome:
    """An array that lives the program's own lifetime. Refuses a program that has none."""
    return to_genome(inline(program, world), world)


def starting_genomes(job: Job, max_nodes: int) -> list[Genome]:
    genomes = []
    for program in job.starters:
        Phenotype(program, job.world)  # for its errors, which are the clearest
        try:
            genome = engine_genome(program, job.world)
        except RgpError as error:
            error.span = error.span or program.span
            raise
        if len(genome) > max_nodes:
            message = f"this controller has {len(genome):,} nodes; `max_nodes` is {max_nodes:,}"
            raise RgpError(message, program.span)
        genomes.append(genome)
    return genomes
