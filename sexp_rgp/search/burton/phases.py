"""The two solvers. Each works a round at a time, and can start from the other's policy."""

import numpy as np

from sexp_rgp.learning.qtable import new_qtable
from sexp_rgp.search.burton import kernels
from sexp_rgp.search.burton.control import AlphaDecay
from sexp_rgp.search.burton.genetic import new_pool
from sexp_rgp.search.burton.policies import SCORE, Policy, TabularEnvironment
from sexp_rgp.search.protocol import Snapshot
from sexp_rgp.search.snapshots import BadSnapshot, array_in
from sexp_rgp.settings import Settings
from sexp_rgp.worlds.world import World

# A round of TD takes a few steps for each state, so that the policy has time to change, within
# bounds that keep it to a few hundredths of a second.
STEPS_A_STATE, FEWEST_STEPS, MOST_STEPS = 4, 20_000, 250_000
# With noise, a value takes many updates to settle, however few the states are.
NOISY_STEPS_A_STATE, FEWEST_NOISY_STEPS, MOST_NOISY_STEPS = 12, 300_000, 1_000_000


class GaSolver:
    """The simple genetic algorithm. A round is a generation."""

    def __init__(self, environment: TabularEnvironment, settings: Settings) -> None:
        self.environment, self.pool = environment, new_pool(environment, settings)
        nobody = self.pool._replace(scores=self.pool.scores[:0])  # only loads the kernels
        kernels.populate(environment, nobody, self.pool.son, True)
        kernels.breed(environment, nobody)

    def begin(self, founder: Policy, at_random: bool, seed: int) -> int:
        """Make a new population. Gives the steps taken, as `breed` does."""
        self.pool.stream[0] = seed
        return kernels.populate(self.environment, self.pool, founder, at_random)

    def breed(self, seed: int) -> int:
        self.pool.stream[0] = seed
        return kernels.breed(self.environment, self.pool)

    def best(self) -> Policy:
        scores = self.pool.scores
        return np.asarray(self.pool.members[np.lexsort((scores["steps"], scores["cost"]))[0]])

    def snapshot(self) -> Snapshot:
        return {"members": self.pool.members.flatten(), "scores": self.pool.scores.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        members, scores = self.pool.members, self.pool.scores
        members.ravel()[:] = policies_in(snapshot, "members", self.environment, members.size)
        scores[:] = array_in(snapshot, "scores", SCORE, len(scores))


class TdSolver:
    """TD control. A round is a batch of episodes. The Q-table lasts from phase to phase."""

    def __init__(self, environment: TabularEnvironment, world: World) -> None:
        settings, self.repeats = world.settings, world.period > 0
        self.environment, self.head_start = environment, settings.head_start
        self.table = new_qtable(
            settings, environment.states, environment.states * environment.actions, 0
        )
        each, fewest, most = STEPS_A_STATE, FEWEST_STEPS, MOST_STEPS
        if world.has_expected_cost:
            each, fewest, most = NOISY_STEPS_A_STATE, FEWEST_NOISY_STEPS, MOST_NOISY_STEPS
        self.round_steps = min(max(each * environment.states, fewest), most)
        counted = len(self.table.saps) if settings.alpha_half_life else 0
        self.decay = AlphaDecay(settings.alpha_half_life, np.zeros(counted, np.uint32))
        kernels.add_qstates(environment, self.table)
        # These only load the kernels.
        empty, policy = self.table._replace(qstates=self.table.qstates[:0]), np.zeros(0, np.uint8)
        kernels.seed_values(empty, policy, self.head_start)
        kernels.extract(empty, policy)
        kernels.extract_routes(environment._replace(runs=0), empty, policy)
        kernels.practise(environment, empty, self.decay, 0, 0)
        self.expected_cost()

    @property
    def episodes(self) -> int:
        return int(self.table.status[0]["episodes"])

    def begin(self, policy: Policy) -> None:
        kernels.seed_values(self.table, policy, self.head_start)

    def improve(self, policy: Policy, last_episode: int, seed: int) -> int:
        """Learn for a round, and make the policy the greedy one. Gives the steps taken."""
        self.table.stream[0] = seed
        steps = kernels.practise(
            self.environment, self.table, self.decay, last_episode, self.round_steps
        )
        # Other states matter once the GA takes over, or where chance may lead to them.
        if self.episodes >= last_episode or not self.repeats:
            kernels.extract(self.table, policy)
        else:
            kernels.extract_routes(self.environment, self.table, policy)
        return steps

    def expected_cost(self) -> float:
        return kernels.expected_cost(self.environment, self.table)

    def snapshot(self) -> Snapshot:
        return {
            "episodes": np.array([self.episodes]),
            "values": self.table.saps["value"].copy(),
            "tried": self.table.saps["tried"].copy(),
            "visits": self.table.qstates["visits"].copy(),
            **({"updates": self.decay.updates.copy()} if self.decay.half_life else {}),
        }

    def restore(self, snapshot: Snapshot) -> None:
        saps, qstates = self.table.saps, self.table.qstates
        episodes = array_in(snapshot, "episodes", np.int64, 1)[0]
        values = array_in(snapshot, "values", np.float64, len(saps))
        tried = array_in(snapshot, "tried", np.bool_, len(saps))
        visits = array_in(snapshot, "visits", np.int64, len(qstates))
        acted = tried.reshape(len(qstates), -1).any(axis=1)
        if episodes < 0 or not np.isfinite(values).all() or ((visits > 0) & ~acted).any():
            raise BadSnapshot("its Q-table is not one that learning could have made")
        self.table.status[0]["episodes"] = episodes
        saps["value"], saps["tried"], qstates["visits"] = values, tried, visits
        if self.decay.half_life:
            self.decay.updates[:] = array_in(snapshot, "updates", np.uint32, len(saps))


def policies_in(
    snapshot: Snapshot, name: str, environment: TabularEnvironment, genes: int
) -> Policy:
    policies = array_in(snapshot, name, np.uint8, genes)
    if policies.max() >= environment.actions:
        raise BadSnapshot(f"its `{name}` holds an action that this world does not have")
    return policies
