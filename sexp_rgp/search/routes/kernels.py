"""The compiled parts of the route search. Importing this imports numba, so import it late."""

from sexp_rgp.engine import kernels  # noqa: F401  (shares what these call)
from sexp_rgp.engine.compiler import kernel, share
from sexp_rgp.search import crossover_and_mutation
from sexp_rgp.search.routes import archive, exploring, mutation

share(
    [crossover_and_mutation, mutation, archive, exploring],
    apart=[
        *crossover_and_mutation.APART,
        mutation.follow_route,
        archive.grow_routes,
        exploring.follow_arrival,
    ],
)

branch_out = kernel(mutation.branch_out, __file__)
explore = kernel(exploring.explore, __file__)
follow_arrival = kernel(exploring.follow_arrival, __file__)
grow_routes = kernel(archive.grow_routes, __file__)
