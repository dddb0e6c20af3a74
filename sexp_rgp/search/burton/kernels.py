"""The cycle's compiled entry points. Importing this imports numba, so import it late."""

from sexp_rgp.engine import kernels  # noqa: F401  (shares the worlds and the learning rule)
from sexp_rgp.engine.compiler import kernel, share
from sexp_rgp.search.burton import control, genetic, policies

share([policies, genetic, control], apart=[genetic.challenge, genetic.mutate, genetic.cross])

evaluate = kernel(policies.evaluate, __file__)
survey = kernel(policies.survey, __file__)
populate = kernel(genetic.populate, __file__)
breed = kernel(genetic.breed, __file__)
add_qstates = kernel(control.add_qstates, __file__)
seed_values = kernel(control.seed_values, __file__)
practise = kernel(control.practise, __file__, unaliased=True)
extract = kernel(control.extract, __file__)
extract_routes = kernel(control.extract_routes, __file__)
expected_cost = kernel(control.expected_cost, __file__)
