"""Which search a job calls for. Importing this imports numba."""

from collections.abc import Callable

from sexp_rgp.engine.compiler import announcing
from sexp_rgp.engine.executor import Executor
from sexp_rgp.search.job import Job, is_generational
from sexp_rgp.search.lineages.search import LineageSearch
from sexp_rgp.search.paper.search import PaperSearch
from sexp_rgp.search.protocol import Search
from sexp_rgp.search.routes.search import RouteSearch


def open_search(
    job: Job, executor: Executor, on_compile: Callable[[], None] = lambda: None
) -> Search:
    """A search at generation 0. `on_compile` is called first if the cache has no kernels."""
    world = job.world
    with announcing(on_compile):
        if is_generational(world, job.paper):
            return PaperSearch(job, executor)
        if world.repeats and world.monitored and job.vocabulary is None:
            return RouteSearch(job, executor)
        return LineageSearch(job, executor)
