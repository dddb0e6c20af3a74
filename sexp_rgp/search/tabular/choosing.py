"""Whether the lineage search begins with a model."""

from sexp_rgp.engine.executor import Executor
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.job import Job
from sexp_rgp.search.lineages.search import LineageSearch
from sexp_rgp.search.protocol import Search

MAX_HORIZON = 2000


def lineage_search(job: Job, executor: Executor) -> Search:
    """A compiled world has steps to spare, and a model makes no use of what the user brings."""
    world, settings = job.world, job.world.settings
    is_table = world.is_external and world.is_whole and bool(world.actions)
    is_plain = not (job.seed_programs or job.lesson or job.vocabulary or settings.memory)
    is_plain = is_plain and settings.algorithm == "lamarck" and not constraints_of(world).are_narrow
    if is_table and is_plain and settings.max_steps <= MAX_HORIZON:
        from sexp_rgp.search.tabular.search import ModelSearch  # which brings in scipy

        return ModelSearch(job, executor)
    return LineageSearch(job, executor)
