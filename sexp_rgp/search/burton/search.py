"""Burton's three methods as one search. Importing this imports numba."""

import math
import time
from typing import Annotated, cast

import msgspec
import numpy as np

from sexp_rgp.engine.executor import Executor
from sexp_rgp.randomness import BREEDING, WORLD, derive
from sexp_rgp.search.burton import kernels
from sexp_rgp.search.burton.environments import new_environment
from sexp_rgp.search.burton.genetic import gene_count
from sexp_rgp.search.burton.phases import GaSolver, TdSolver, policies_in
from sexp_rgp.search.burton.recipes import GA, TD, UNLIMITED, CycleRound, Method
from sexp_rgp.search.burton.saving import champion
from sexp_rgp.search.protocol import SearchResult, Snapshot
from sexp_rgp.search.snapshots import BadSnapshot, value_in, value_out
from sexp_rgp.worlds.benchmark_track import BenchmarkTrack
from sexp_rgp.worlds.world import World

SLACK = 1e-3  # far more than the rounding errors in a floor, and far less than any cost
# With noise, ever smaller gains never stop. These shares count as progress: a fall in the best
# cost, and a rise in what TD's values expect, which shows that they are still on their way.
LEAST_GAIN, LEAST_RISE = 0.01, 0.02

Count = Annotated[int, msgspec.Meta(ge=0)]


class CycleState(msgspec.Struct, array_like=True):
    """Where a search has got to."""

    rounds: Count = 0
    turn: Count = 0  # phases completed
    turn_began: Count = 0  # after this many rounds
    progressed: Count = 0  # the last round that lowered the best cost or raised the floor
    best_cost: float = math.inf
    best_steps: Count = 0
    floor: float = -math.inf  # no policy costs less
    cpu_seconds: float = 0.0
    # With noise, the best cost and TD's estimate when each last made progress.
    noted_cost: float = math.inf
    noted_estimate: float = 0.0


class CycleSearch:
    """`sga` is a GA phase that never ends, and `td` a TD phase. `hybrid` takes them in turn."""

    def __init__(self, world: World, method: Method, seed: int, executor: Executor) -> None:
        self.world, self.settings, self.method = world, world.settings, method
        self.seed, self.executor, self._round_seeds = seed, executor, derive(seed, BREEDING)
        self.environment = environment = new_environment(world, derive(seed, WORLD))
        self.ga = None if method == "td" else GaSolver(environment, world.settings)
        self.td = None if method == "sga" else TdSolver(environment, world)
        self._solvers = [solver for solver in (self.ga, self.td) if solver]
        self.policy = np.zeros(gene_count(environment), np.uint8)  # the latest round's
        self.best = self.policy.copy()
        self.state = CycleState()
        self._load_kernels()
        # Where every reward is a cost and nothing is left to chance, values that start at 0
        # never promise too little, unless a head start has pushed some of them down.
        pushed_down = method == "hybrid" and world.settings.head_start > 0
        self._has_floor = world.cost_digits is not None and not pushed_down

    def _load_kernels(self) -> None:
        empty = self.environment._replace(runs=0)
        kernels.evaluate(empty, self.policy)
        if empty.edges.size:
            kernels.survey(empty, self.policy, np.zeros(0, np.bool_), np.zeros(0))

    @property
    def generation(self) -> int:
        return self.state.rounds

    @property
    def planned(self) -> int | None:
        return None if self.settings.generations == UNLIMITED else self.settings.generations

    @property
    def finished(self) -> bool:
        now, settings = self.state, self.settings
        enough = now.progressed // 2 if self.world.has_expected_cost else now.progressed
        stalled = now.rounds - now.progressed >= max(settings.patience, enough)
        cycled = 0 < settings.cycles <= now.turn // 2
        return self.proven or stalled or cycled or now.rounds >= settings.generations

    @property
    def proven(self) -> bool:
        """Whether the floor leaves no room for a policy that costs one unit less than the best."""
        unit: float = 10.0 ** -(self.world.cost_digits or 0)
        return self.state.floor > self.state.best_cost - unit + SLACK

    def advance(self) -> CycleRound:
        now, began = self.state, time.thread_time()
        cycle, opening = now.turn // 2 + 1, now.rounds == now.turn_began
        now.rounds += 1
        seed = derive(self._round_seeds, now.rounds)
        if self.ga and now.turn % 2 == 0:
            phase, (steps, over) = GA, self._breed(self.ga, opening, seed)
        else:
            assert self.td
            phase, (steps, over) = TD, self._learn(self.td, opening, seed)
        cost, run_steps = self._score()
        if (cost, run_steps) < (now.best_cost, now.best_steps):
            now.best_cost, now.best_steps = cost, run_steps
            self.best[:] = self.policy
            if not self.world.has_expected_cost or cost < now.noted_cost * (1 - LEAST_GAIN):
                now.noted_cost, now.progressed = cost, now.rounds
        if over and self.method == "hybrid":
            now.turn, now.turn_began = now.turn + 1, now.rounds
        now.cpu_seconds += time.thread_time() - began
        costs = self._shown(cost), self._shown(now.best_cost)
        seconds = round(now.cpu_seconds, 6)
        return CycleRound(now.rounds, cycle, phase, *costs, steps + run_steps, seconds)

    def _score(self) -> tuple[float, int]:
        """The latest policy's cost, and the steps that it took to find out."""
        if self.world.has_expected_cost:  # a sample would keep the luckiest policy, not the best
            return cast(BenchmarkTrack, self.world).cost_of(self.policy), 0
        return kernels.evaluate(self.environment, self.policy)

    def _breed(self, ga: GaSolver, opening: bool, seed: int) -> tuple[int, bool]:
        """The steps taken, and whether the phase is over."""
        now = self.state
        steps = ga.begin(self.policy, now.turn == 0, seed) if opening else ga.breed(seed)
        self.policy[:] = ga.best()
        return steps, now.rounds - now.turn_began >= self.settings.ga_generations

    def _learn(self, td: TdSolver, opening: bool, seed: int) -> tuple[int, bool]:
        now, last_episode = self.state, np.iinfo(np.int64).max
        if self.method == "hybrid":
            last_episode = (now.turn // 2 + 1) * self.settings.td_episodes
            if opening:
                td.begin(self.policy)
        steps = td.improve(self.policy, last_episode, seed)
        if self._has_floor and (floor := td.expected_cost()) > now.floor + SLACK:
            now.floor, now.progressed = floor, now.rounds
        if self.world.has_expected_cost:
            estimate = min(td.expected_cost() / self.environment.runs, now.best_cost)
            if estimate > now.noted_estimate * (1 + LEAST_RISE):
                now.noted_estimate, now.progressed = estimate, now.rounds
        return steps, td.episodes >= last_episode

    def _shown(self, cost: float) -> float:
        """A sum over all the starts, or the mean where the starts are only a sample."""
        is_exact = self.world.period or self.world.has_expected_cost
        return cost + 0.0 if is_exact else cost / self.environment.runs

    def snapshot(self) -> Snapshot:
        snapshot: Snapshot = {
            **value_out("standing", self.state),
            "policy": self.policy.copy(),
            "best": self.best.copy(),
        }
        for solver in self._solvers:
            snapshot |= solver.snapshot()
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        self.state = value_in(snapshot, "standing", CycleState)
        if self.state.turn > (UNLIMITED if self.method == "hybrid" else 0):
            raise BadSnapshot("its count of phases is not that of this search")
        self.policy[:] = policies_in(snapshot, "policy", self.environment, len(self.policy))
        self.best[:] = policies_in(snapshot, "best", self.environment, len(self.best))
        for solver in self._solvers:
            solver.restore(snapshot)

    def result(self) -> SearchResult:
        finalist = champion(self.world, self.best, self.seed, self.executor)
        return SearchResult(self.world, finalist, [finalist])
