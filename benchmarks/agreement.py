"""Whether each search's reported score is that of its saved file, over seeded combinations.

Usage: python benchmarks/agreement.py [COUNT [FIRST]]
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import sexp_rgp as rgp
from sexp_rgp.worlds.catalog import open_world

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from random_programs import Writer

WORLDS = ["small-maze", "door-maze", "racetrack", "gym:FrozenLake-v1", "gym:Blackjack-v1"]
WORLDS += ["cartpole", "mountain-car", "acrobot", "pendulum", "pursuit", "motor", "gym:Pendulum-v1"]
# Two honest estimates are this many standard errors apart about once in 10,000.
TOLERANCE = 4


def combination(seed):
    luck = random.Random(seed)
    name = luck.choice(WORLDS)
    world = open_world(name)
    options = {"seed": seed, "generations": 3, "population": 16, "max_steps": 40, "workers": 1}
    options["paper"] = luck.random() < 0.35
    if not world.controls:
        options["algorithm"] = luck.choice(["gp", "gp-random", "rgp", "lamarck"])
    if luck.random() < 0.6:
        options["starters"] = rgp.parse(Writer(world, seed).program())
    if not options["paper"] and luck.random() < 0.5:
        options["vocabulary"] = rgp.parse(Writer(world, -seed).definitions(2))
    return name, options


def trial(seed, folder):
    name, options = combination(seed)
    try:
        found = rgp.evolve(name, out=folder, **options)
    except rgp.RgpError as error:
        # A refusal names a place in the random starter or vocabulary.
        return "refused" if error.span and "internal" not in error.message else f"ERROR {error}"
    try:
        [scored] = rgp.evaluate(folder, episodes=1500, seed=seed, workers=1).summary()["programs"]
    except rgp.RgpError as error:
        return f"FAILS {error}"
    mean, error = scored["fitness"], scored["fitness_standard_error"]
    allowed = TOLERANCE * (error**2 + found.standard_error**2) ** 0.5 + 1e-9
    if abs(mean - found.fitness) <= allowed:
        return "agrees"
    return f"DIFFERS {found.fitness} ± {found.standard_error} against {mean} ± {error}"


def main(count=300, first=0):
    tally = Counter()
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as parent:
            result = trial(seed, Path(parent, "run"))
        tally[result.split()[0]] += 1
        if result not in ("agrees", "refused"):
            print(seed, combination(seed)[0], result, flush=True)
    print(dict(tally))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
