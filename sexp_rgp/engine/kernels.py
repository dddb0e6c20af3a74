"""The compiled engine's entry points. Importing this imports numba, so import it late.

Each compiles on its first call, once for each kind of world.
"""

from sexp_rgp import operators, randomness
from sexp_rgp.engine import (
    arithmetic,
    genome,
    lane_rollouts,
    lanes,
    population,
    quick_math,
    rollouts,
    sampling,
    stepping,
    tape,
    walking,
)
from sexp_rgp.engine.compiler import (
    kernel,
    share,
    share_loops,
    share_methods,
    share_switch,
    share_view,
)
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
        walking.number,  # which leaves the loop of steps its registers
        walking.number_in_order,
        walking.pass_through,
        walking.set_controls,
    ],
)
share_view(lane_rollouts.agent_at)
share_loops(tape.apply, tape.CASES)
share(
    [quick_math, lanes, lane_rollouts],
    apart=[lanes.run_tape, lane_rollouts.begin_lifetime, lane_rollouts.end_episode],
)
share_methods([*SIMULATORS, lanes.Lanes])

derive = kernel(randomness.derive, __file__)
evaluate = kernel(stepping.evaluate, __file__)
end_of_shape = kernel(lane_rollouts.end_of_shape, __file__)
respond = kernel(stepping.respond, __file__)
score = kernel(rollouts.score, __file__, unaliased=True)
score_in_lanes = kernel(lane_rollouts.score_in_lanes, __file__)
summarise = kernel(population.summarise, __file__)
