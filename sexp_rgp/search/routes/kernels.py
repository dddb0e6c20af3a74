"""The compiled parts of the route search. Importing this imports numba, so import it late."""

from sexp_rgp.engine import kernels  # noqa: F401  (shares what these call)
from sexp_rgp.engine.compiler import kernel, share
from sexp_rgp.search import crossover_and_mutation
from sexp_rgp.search.routes import archive, mutation

share(
    [crossover_and_mutation, mutation, archive],
    apart=[*crossover_and_mutation.APART, mutation.follow_route],
)

branch_out = kernel(mutation.branch_out, __file__)
record = kernel(archive.record, __file__)
