"""The compiled parts of the paper's search and the route search. Import this late."""

from sexp_rgp.engine import kernels  # noqa: F401  (shares what these call)
from sexp_rgp.engine.compiler import kernel, share
from sexp_rgp.search import crossover_and_mutation
from sexp_rgp.search.paper import selection
from sexp_rgp.search.routes import archive, mutation

share(
    [crossover_and_mutation, selection, mutation, archive],
    apart=[crossover_and_mutation.grow, crossover_and_mutation.splice, mutation.follow_route],
)

branch_out = kernel(mutation.branch_out, __file__)
breed = kernel(selection.breed, __file__)
record = kernel(archive.record, __file__)
