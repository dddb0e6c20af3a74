"""The compiled engine's entry points. Importing this imports numba, so import it late.

Each compiles on its first call, once for each kind of world.
"""

from sexp_rgp import operators, randomness
from sexp_rgp.engine import arithmetic, genome, population, rollouts, sampling, stepping, walking
from sexp_rgp.engine.compiler import kernel, share, share_methods, share_switch, share_view
from sexp_rgp.learning import backups, q_lambda, qtable
from sexp_rgp.operators import OPERATORS
from sexp_rgp.worlds.registry import SIMULATOR_MODULES, SIMULATORS

share_view(population.genome_of)
share_switch(
    arithmetic.meaning,
    {
        count: {
            c: one.rules[count].meaning for c, one in enumerate(OPERATORS) if count in one.rules
        }
        for count in (1, 2, 3)
    },
)
share(
    [randomness, operators, arithmetic, qtable, backups, q_lambda, *SIMULATOR_MODULES],
    apart=[backups.sweep, backups.count_transition, arithmetic.of_one],
)
share(
    [genome, walking, population, sampling, rollouts, stepping],
    apart=[
        genome.measure,
        rollouts.back_code,
        walking.choose_within,
        walking.pass_inner_choices,
        walking.set_controls,
    ],
)
share_methods(SIMULATORS)

derive = kernel(randomness.derive, __file__)
evaluate = kernel(stepping.evaluate, __file__)
respond = kernel(stepping.respond, __file__)
score = kernel(rollouts.score, __file__, unaliased=True)
summarise = kernel(population.summarise, __file__)
