"""The compiled part of the paper's search. Importing this imports numba, so import it late."""

from sexp_rgp.engine import kernels  # noqa: F401  (shares what these call)
from sexp_rgp.engine.compiler import kernel, share
from sexp_rgp.search import crossover_and_mutation
from sexp_rgp.search.paper import selection

share([crossover_and_mutation, selection], apart=crossover_and_mutation.APART)

breed = kernel(selection.breed, __file__)
