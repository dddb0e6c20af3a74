"""Students of several sizes, by DAgger (Ross and others, 2011) or from a log.

A student's mistakes take it to states that its teacher never meets. So in each round it plays,
the teacher says what it would have done there, and the student is fitted again to all of that.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.evaluator import Evaluator, open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import MAX_NODES
from sexp_rgp.engine.gym_rollouts import responder
from sexp_rgp.engine.stepping import STARTING
from sexp_rgp.engine.translation import seed_tree, to_genome, written
from sexp_rgp.engine.walking import new_agent
from sexp_rgp.ir.tree import Node
from sexp_rgp.randomness import LIFETIME, RUN, derive
from sexp_rgp.search.catalog import LINEAGES
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.job import Job
from sexp_rgp.search.lineages.probing import Probe
from sexp_rgp.search.lineages.q_initialisation import COMPRESSION_BUDGET, MAX_STATES
from sexp_rgp.search.lineages.user_primitives import UserPrimitives
from sexp_rgp.search.performance import Lesson, Samples, joined
from sexp_rgp.search.teaching.logs import read_log
from sexp_rgp.search.teaching.students import Examples, Size, StudentFitter
from sexp_rgp.search.teaching.teachers import PYTHON, Teacher, name_of
from sexp_rgp.syntax.streams import prints_diverted
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.minimal.states import tree_from_table
from sexp_rgp.worlds.episodes import transitions
from sexp_rgp.worlds.world import (
    TERMINATED,
    Action,
    State,
    World,
    fitness_of,
    mean_of,
    saturated,
    sum_of,
)

ROUNDS, FINALISTS = 10, 3  # for each size of student
# Each kind of play goes on for at least so many episodes, and then until so many steps.
DEMONSTRATION, PRACTICE, FINAL = (4, 4000), (2, 1000), (6, 2000)
MOST_EPISODES = 1000  # of any of them, where episodes are short
SCORING_LIFETIMES, SCORING_STEPS, SCORING_EPISODES = 4, 30_000, 5000
ENGINE_LIFETIMES, ENGINE_VISITS = 16, 4  # in place of a student's play, where the engine can run it
CHEAP_STEP = 100  # operations; a dearer step in the interpreter leaves the teacher fewer
STEPS_SHARE, TIME_SHARE = 1 / 8, 1 / 4  # of the search's, that imitation may take
FITTED_ROWS, LOGGED_ROWS, TIDIED_ROWS = 6000, 30_000, 256
# Unless the user sets a limit, the largest student has the constants of two full leaves.
LEAST_CONSTANTS, MOST_CONSTANTS = 24, 220

Played = tuple[float, Examples]  # the fitness, and the teacher's action in each state met


def teach(
    job: Job, source: Any, time_limit: float | None, note: Callable[[str], None]
) -> tuple[Lesson, float]:
    """All that a search needs of its teacher, and the seconds that took, but for loading."""
    name, scores = name_of(source), list[Samples[list[float]]]()
    is_path = isinstance(source, str | Path) and not name.lower().startswith(PYTHON)
    if is_path and name.lower().endswith((".csv", ".tsv")):
        log = read_log(Path(source), job.world)
        note(f"Imitating the {counted(len(log.states), 'step')} in {name}")
        imitation = _Imitation(job, time_limit)
        trees = [imitation.student(log, size, LOGGED_ROWS) for size in imitation.sizes]
        trees += imitation.tabulated([log])
    else:
        with prints_diverted():
            teacher = Teacher(source, job.world)
            imitation = _Imitation(job, time_limit)
            scores = imitation.score(teacher)
            note(f"Imitating {name}, whose fitness is {mean_of(joined(scores).fitness):.5g}")
            trees = imitation.dagger(teacher)
    lesson = Lesson(name, imitation.texts(trees), imitation.steps, scores)
    return lesson, perf_counter() - imitation.began


class _Imitation:
    def __init__(self, job: Job, time_limit: float | None) -> None:
        self.job, self.world, self.steps = job, job.world, 0
        self.seed = derive(derive(job.seed, RUN), LIFETIME)
        self.random = np.random.default_rng(self.seed)
        limits = {
            key: job.settings[key] or value for key, value in LINEAGES.defaults(job.world).items()
        }
        self.most_steps = STEPS_SHARE * limits["max_total_steps"]
        self.sizes = _sizes(job.world, limits["max_tests"])
        self.probe = Probe(UserPrimitives(job.world, None))
        self.respond = responder(job.world)
        self.began, self.seconds = perf_counter(), TIME_SHARE * (time_limit or math.inf)

    @property
    def is_over(self) -> bool:
        return self.steps >= self.most_steps or perf_counter() >= self.began + self.seconds

    def score(self, teacher: Teacher) -> list[Samples[list[float]]]:
        """On the lifetimes of `rgp evaluate` with the run's seed, which no student learns from."""
        lifetimes: list[Samples[list[float]]] = []
        world, deadline, all_steps = self.world, self.began + self.seconds / 3, 0
        enough = SCORING_STEPS * (min(1, CHEAP_STEP / world.model.cost) if world.model else 1)
        most = SCORING_EPISODES // world.settings.episodes
        while len(lifetimes) < SCORING_LIFETIMES or (
            all_steps < enough and len(lifetimes) < most and perf_counter() < deadline
        ):
            seed, episodes = derive(self.job.seed, len(lifetimes)), range(world.settings.episodes)
            with world.opened() as simulator:
                played = [self._episode(simulator, teacher, None, seed, n) for n in episodes]
                returns, ends, labelled = map(list, zip(*played, strict=True))
                steps = sum(map(len, labelled))
                fitness = fitness_of(simulator, returns, steps)
            lifetimes.append(Samples([mean_of(returns)], [fitness], returns, sum(ends), steps))
            all_steps += steps
        return lifetimes

    def dagger(self, teacher: Teacher) -> list[Node]:
        """The best student of each size."""
        with self.world.opened() as simulator, Executor(1) as executor:
            paused = perf_counter()
            is_quick = self.world.is_compiled and not teacher.remembers
            engine = open_evaluator(self.world, executor, MAX_NODES) if is_quick else None
            self.began += perf_counter() - paused  # compiling does not count

            def play(student: Node | None, amount: tuple[int, int], number: int) -> Played:
                seed = derive(self.seed, number)
                if student and engine:
                    return self._play_on_engine(engine, teacher, student, seed)
                return self._play(simulator, teacher, student, amount, seed)

            shown = play(None, DEMONSTRATION, 0)[1]
            examples = {size: [shown] for size in self.sizes}
            scores: dict[Size, dict[Node, float]] = {size: {} for size in self.sizes}
            for round_ in range(1, ROUNDS + 1):
                for size, own in examples.items():
                    if round_ == 1 or not self.is_over:
                        student = self.student(_pooled(own), size, FITTED_ROWS)
                        if student not in scores[size]:
                            scores[size][student], visited = play(student, PRACTICE, round_)
                            own.append(visited)
            chosen = []
            for own_scores in scores.values():
                best = sorted(own_scores, key=own_scores.__getitem__, reverse=True)[:FINALISTS]
                if len(best) > 1 and not self.is_over:  # they had different luck in their rounds
                    best.sort(key=lambda student: -play(student, FINAL, ROUNDS + 1)[0])
                chosen.append(best[0])
        return [*chosen, *self.tabulated([part for own in examples.values() for part in own])]

    def student(self, examples: Examples, size: Size, most_rows: int) -> Node:
        rows = self.random.permutation(len(examples.states))[:most_rows]
        sample = Examples(examples.states[rows], examples.actions[rows])
        tree = StudentFitter(self.world, sample).tree(size)
        return self.probe.tidy(tree, sample.states[:TIDIED_ROWS])

    def tabulated(self, parts: list[Examples]) -> list[Node]:
        """Where states are few and whole, a tree that does what the teacher most did in each."""
        world, (states, actions) = self.world, _pooled(parts)
        if world.controls or not world.is_whole:
            return []
        taken: dict[State, Counter[int]] = defaultdict(Counter)
        for state, [action] in zip(states, actions.astype(int).tolist(), strict=True):
            taken[world.state_of(state)][action] += 1
        if len(taken) > MAX_STATES:
            return []
        leaves = [written(Node(op.ACT, action), world) for action in range(len(world.actions))]
        table = {state: leaves[own.most_common(1)[0][0]] for state, own in taken.items()}
        tree = seed_tree(Program.of(tree_from_table(table, world, COMPRESSION_BUDGET).tree), world)
        return [] if 0 < world.settings.max_tests < tree.count_tests() else [tree]

    def texts(self, trees: list[Node]) -> tuple[str, ...]:
        allowed = filter(constraints_of(self.world).allows, dict.fromkeys(trees))
        return tuple(Program.of(written(tree, self.world)).text() for tree in allowed)

    def _play(
        self,
        simulator: Any,
        teacher: Teacher,
        student: Node | None,
        amount: tuple[int, int],
        seed: int,
    ) -> Played:
        returns: list[float] = []
        steps: list[tuple[State, Action]] = []
        policy = student and self._policy(student)
        while len(returns) < amount[0] or (len(steps) < amount[1] and len(returns) < MOST_EPISODES):
            lifetime = derive(seed, len(returns))  # each has its own hidden values
            total, _, labelled = self._episode(simulator, teacher, policy, lifetime, 0)
            returns.append(total)
            steps += labelled
            if self.is_over and student:
                break
        self.steps += len(steps)
        return fitness_of(simulator, returns, len(steps)), _examples(steps)

    def _play_on_engine(
        self, engine: Evaluator, teacher: Teacher, student: Node, seed: int
    ) -> Played:
        """A teacher with no memory can be asked afterwards, about a sample of the states."""
        genome = to_genome(student)
        [outcomes] = engine.compare([genome], [ENGINE_LIFETIMES], seed)
        self.steps += int(outcomes["steps_taken"].sum())
        visits = [engine.visit([genome], derive(seed, n), 1)[0] for n in range(ENGINE_VISITS)]
        states = map(self.world.state_of, np.concatenate(visits))
        steps = [(state, teacher.act(state, None)) for state in states]
        return float(outcomes["fitness"].mean()), _examples(steps)

    def _episode(
        self,
        simulator: Any,
        teacher: Teacher,
        student: Callable[[State], Action] | None,
        seed: int,
        episode: int,
    ) -> tuple[float, bool, list[tuple[State, Action]]]:
        """The return, whether it terminated, and each state with the teacher's action."""
        labelled: list[tuple[State, Action]] = []

        def policy(state: State) -> Action:
            labelled.append((state, teacher.act(state, simulator)))
            return student(state) if student else labelled[-1][1]

        teacher.reset()
        steps = list(transitions(self.world, simulator, policy, seed, episode))
        total = saturated(sum_of([step.reward for step in steps]))
        return total, steps[-1].status == TERMINATED, labelled

    def _policy(self, tree: Node) -> Callable[[State], Action]:
        genome, respond = to_genome(tree), self.respond
        agent = new_agent(self.world, len(genome), learns=False)

        def act(state: State) -> Action:
            agent.observation[:] = state
            action = respond(genome, agent, 0.0, STARTING)
            return tuple(agent.controls.tolist()) if self.world.controls else action

        return act


def _examples(steps: list[tuple[State, Action]]) -> Examples:
    states, actions = (np.array(column, float) for column in zip(*steps, strict=True))
    return Examples(states, actions.reshape(len(states), -1))


def _pooled(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _sizes(world: World, tests: int) -> list[Size]:
    """A ladder up to the limits, since no one can tell beforehand which will tune best."""
    full_sum = len(world.observations) + 1
    usual = 2 * full_sum * len(world.controls) if world.controls else full_sum * tests
    most = world.settings.max_constants or min(max(usual, LEAST_CONSTANTS), MOST_CONSTANTS)
    half = max(most // 2, len(world.controls))
    if world.controls:
        ladder = [(0, most), (1, half), (1, most), (tests // 2 + 1, half), (tests, most)]
    else:
        ladder = [(1, half), (tests // 2, half), (tests - 1, most), (tests, half), (tests, most)]
    return list(dict.fromkeys(Size(min(own, tests), constants) for own, constants in ladder))
