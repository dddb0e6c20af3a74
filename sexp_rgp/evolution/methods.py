"""Which search a job calls for. Importing this imports numba."""

from collections.abc import Callable

from sexp_rgp.evolution.compiler import announcing
from sexp_rgp.evolution.crew import Crew
from sexp_rgp.evolution.job import Job, is_generational
from sexp_rgp.evolution.lineages.search import LineageSearch
from sexp_rgp.evolution.paper_search import PaperSearch
from sexp_rgp.evolution.route_search import RouteSearch
from sexp_rgp.evolution.search import Search


def open_search(job: Job, crew: Crew, on_compile: Callable[[], None] = lambda: None) -> Search:
    """A search at generation 0. `on_compile` is called first if the cache has no kernels."""
    world = job.world
    with announcing(on_compile):
        if is_generational(world, job.paper):
            return PaperSearch(job, crew)
        if world.repeats and world.monitored and job.vocabulary is None:
            return RouteSearch(job, crew)
        return LineageSearch(job, crew)
