"""Scores a program with many sets of values for its numbers, by the quickest way that is right."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import MAX_NODES, NODE, Genome
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.engine.workers import Stopped
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.snapshots import SHAPE
from sexp_rgp.search.tuning.parameters import Parameter, with_values
from sexp_rgp.search.validation import is_certain
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World

PROBES = 6
# Gives each program so many lifetimes from a seed: a row of fitnesses each, and the steps in all.
Interpret: TypeAlias = Callable[[Sequence[Program], int, int], tuple[Floats, int]]


class Template(NamedTuple):
    """A genome whose only dependence on the parameters is that some nodes hold their values."""

    genome: Genome
    nodes: NDArray[np.intp]
    parameters: NDArray[np.intp]  # for each of those nodes

    def filled(self, rows: Floats) -> list[Genome]:
        # As plain bytes, since numpy would copy records a field at a time.
        copies = np.tile(self.genome.view(np.uint8), (len(rows), 1)).view(NODE)
        copies["value"][:, self.nodes] = rows[:, self.parameters]
        return list(copies)


class Scorer:
    """It fills in a template, or else lowers each text anew, or else interprets each."""

    def __init__(
        self,
        program: Program,
        parameters: Sequence[Parameter],
        world: World,
        executor: Executor,
        interpret: Interpret,
    ) -> None:
        self.program, self.parameters, self.world = program, parameters, world
        self.executor, self._interpret = executor, interpret
        self.steps = self.lifetimes = 0
        probes = _probes(parameters)
        genomes = [self._genome(values) for values in probes]
        self.template = _template(probes, genomes)
        self.evaluator = None if genomes[0] is None else open_evaluator(world, executor, MAX_NODES)
        self._is_certain = (
            self.evaluator and genomes[0] is not None and is_certain(genomes[0], self.evaluator)
        )

    def text(self, values: Floats) -> Program:
        return with_values(self.program, self.parameters, values.tolist())

    def scores(self, rows: Floats, lifetimes: int, seed: int) -> Floats:
        """The fitness of each row of values in the same lifetimes; minus infinity if it fails."""
        if self.evaluator is None:
            fitness, steps = self._interpret([self.text(row) for row in rows], lifetimes, seed)
            self.steps, self.lifetimes = self.steps + steps, self.lifetimes + fitness.size
            return fitness
        genomes = self.template.filled(rows) if self.template else map(self._genome, rows)
        sound = {index: genome for index, genome in enumerate(genomes) if genome is not None}
        counts = [1 if self._is_certain else lifetimes] * len(sound)
        fitness = np.full((len(rows), lifetimes), -np.inf)
        if outcomes := self.evaluator.compare(list(sound.values()), counts, seed):
            fitness[list(sound)] = [lived["fitness"] for lived in outcomes]
            self.steps += sum(int(lived["steps_taken"].sum()) for lived in outcomes)
        self.lifetimes += sum(counts)
        return fitness

    def _genome(self, values: Floats) -> Genome | None:
        if self.executor.stop.is_set():
            raise Stopped
        try:
            return engine_genome(self.text(values), self.world)
        except RgpError:
            return None


def _probes(parameters: Sequence[Parameter]) -> Floats:
    """Values close to the program's own, then others of each sign, and from tiny to huge."""
    random = np.random.default_rng(0)
    own = np.array([one.value for one in parameters])
    sizes = np.geomspace(1e-4, 1e4, PROBES)[:, None] * random.uniform(1, 2, (PROBES, len(own)))
    signs = random.choice([-1, 1], len(own)) * (-1) ** np.arange(PROBES)[:, None]
    probes = np.vstack([own * (1 + 1e-9) + 1e-12, signs * sizes])
    whole = np.vstack([own, own + random.integers(-9, 10, sizes.shape)])
    return np.where([one.is_whole for one in parameters], whole, probes)


def _template(probes: Floats, genomes: Sequence[Genome | None]) -> Template | None:
    """None if a number is computed as the program loads, or decides the tree's shape."""
    sound = [genome for genome in genomes if genome is not None]
    shapes = {np.array([genome[field] for field in SHAPE]).tobytes() for genome in sound}
    if len(sound) < len(genomes) or len(shapes) > 1:
        return None
    values = np.array([genome["value"] for genome in sound])
    nodes = np.flatnonzero((values != values[0]).any(axis=0))
    columns = {tuple(column): index for index, column in enumerate(probes.T)}
    sources = [columns.get(tuple(values[:, node])) for node in nodes]
    are_numbers = np.isin(sound[0]["op"][nodes], (op.CONSTANT, op.COORDINATE)).all()
    if None in sources or not are_numbers:
        return None
    return Template(sound[0], nodes, np.array(sources, np.intp))
