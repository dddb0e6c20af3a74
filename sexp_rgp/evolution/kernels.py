"""The compiled engine's entry points. Importing this imports numba, so import it late."""

from sexp_rgp import randomness
from sexp_rgp.agent import genome, walking
from sexp_rgp.evolution import breeding, population, scoring, variation
from sexp_rgp.evolution.compiler import kernel, share, share_methods, share_view
from sexp_rgp.learning import backups, q_lambda, qtable
from sexp_rgp.primitives import operators
from sexp_rgp.worlds import maze

share_view(population.genome_of)
share(
    [randomness, operators, qtable, backups, q_lambda],
    apart=[backups.sweep, backups.count_transition],
)
share(
    [genome, walking, population, variation, breeding, scoring],
    apart=[variation.grow, variation.splice, walking.pass_inner_choices, scoring.back_code],
)
share_methods([maze.MazeSimulator])

breed = kernel(breeding.breed, __file__)
score = kernel(scoring.score, __file__)
summarise = kernel(population.summarise, __file__)
derive = kernel(randomness.derive, __file__)
