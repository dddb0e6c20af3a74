"""Every command, and the main REPL actions and API calls, on a usual input and a tenfold one.

Run it with `python benchmarks/breadth.py`, followed by any words that pick out rows. Times are CPU
seconds with one worker. A command's is the whole process's; an action's or a call's is its own.
Memory is the process's peak on the larger input.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

RGP = str(Path(sys.executable).with_name("rgp"))
SCALES = (1, 10)
MOVES = ("(mve)", "(mvw)", "(mvn)", "(mvs)", "(pickmove)")
ALONE = "evolve --seed 1 --workers 1 --out {run} "
CROWD = ALONE + "--population {population} "

# What each kind of growth means. `sizes` gives the same in the form that the jobs below use.
GROWTH = {
    "tree": "1,000 to 10,000 nodes",
    "maze": "15x15 to 47x47",
    "episodes": "20 to 200",
    "population": "100 to 1,000",
    "generations": "200 to 2,000",
    "runs": "5 to 50 of 4 algorithms",
}


def sizes(scale):
    return {
        "tree": f"tree-{scale}.sexp",
        "copy": f"copy-{scale}.sexp",
        "maze": f"open-{scale}.maze",
        "episodes": 20 * scale,
        "population": 100 * scale,
        "generations": 200 * scale,
        "runs": 5 * scale,
        "run": f"run-{scale}",
        "scale": scale,
    }


# A job is a name, what grows, and what to do. `resume` and `show DIR` read the latest run.
COMMANDS = [
    ("list", None, "list"),
    ("run", "tree", "run {tree}"),
    ("run", "maze", "run tree-1.sexp --world {maze} --seed 1"),
    ("run", "episodes", "run tree-1.sexp --episodes {episodes} --seed 1"),
    ("fmt", "tree", "fmt --check {tree}"),
    ("show", "tree", "show {tree} --seed 1"),
    ("show", "maze", "show tree-1.sexp --world {maze} --seed 1"),
    ("show --out PNG", "maze", "show tree-1.sexp --world {maze} --seed 1 --out {scale}.png"),
    ("simplify", "tree", "simplify {tree}"),
    ("simplify --minimal", "tree", "simplify {tree} --minimal"),
    ("simplify --minimal", "maze", "simplify tree-1.sexp --world {maze} --minimal"),
    ("diff", "tree", "diff {tree} {copy}"),
    ("diff", "maze", "diff tree-1.sexp copy-1.sexp --world {maze}"),
    ("export --to c", "tree", "export {tree} --to c --force"),
    ("export --to dot", "tree", "export {tree} --to dot"),
    ("evolve", "maze", ALONE + "{maze}"),
    ("evolve cartpole", "population", CROWD + "cartpole --generations 1"),
    ("evolve gym:", "population", CROWD + "gym:Blackjack-v1 --paper --generations 1"),
    ("evolve --paper", "population", CROWD + "small-maze --paper --generations 20"),
    ("evolve --paper", "generations", ALONE + "easy-maze --paper --generations {generations}"),
    ("resume", "generations", "resume {run}"),
    ("show DIR", "generations", "show {run} --seed 1"),
    ("cycle", "population", "cycle racetrack --population {population} --generations 5 --seed 1"),
    ("study", "runs", "study figure-11 --runs {runs} --seed 1 --workers 1"),
]

# The text is what is typed beforehand, then what is timed.
LOADED = '(seed 1) (load "{tree}")'
IN_MAZE = '(seed 1) (load "tree-1.sexp") (in-world "{maze}")'
LIVED = '(seed 1) (load "tree-1.sexp") (run :episodes {episodes})'
ACTIONS = [
    ("(load)", "tree", ("", LOADED)),
    ("(step)", "tree", (LOADED, "(step)")),
    ("(step)", "maze", (IN_MAZE, "(step)")),
    ("(step-expr)", "tree", (LOADED, "(step-expr)")),
    ("(run)", "episodes", ('(load "tree-1.sexp")', "(run :seed 1 :episodes {episodes})")),
    ("(back)", "episodes", (LIVED, "(back)")),
    ("(why)", "episodes", (LIVED, "(why)")),
    ("(hits)", "episodes", (LIVED, "(hits)")),
    ("(hits)", "tree", (LOADED + " (run)", "(hits)")),
    ("(qtable)", "tree", (LOADED + " (run)", "(qtable)")),
    ("(policy)", "maze", (IN_MAZE, "(policy)")),
    ("(expand)", "tree", (LOADED, "(expand)")),
    ("(back-code)", "tree", (LOADED + " (run)", "(back-code)")),
    ("(save)", "tree", (LOADED, '(save "saved-{scale}.sexp")')),
]

PAPER = {"paper": True, "seed": 1, "workers": 1}
CALLS = [
    ("load", "tree", lambda rgp, tree: rgp.load(tree)),
    ("run", "episodes", lambda rgp, n: rgp.run("tree-1.sexp", episodes=n, seed=1)),
    ("run().learned", "tree", lambda rgp, tree: rgp.run(tree, seed=1).learned),
    ("simplify", "tree", lambda rgp, tree: rgp.simplify(tree)),
    ("diff", "tree", lambda rgp, tree: rgp.diff(tree, tree.replace("tree", "copy")).summary()),
    ("export", "tree", lambda rgp, tree: rgp.export(tree, force=True)),
    ("export", "episodes", lambda rgp, n: rgp.export("figure-8-simplified", episodes=n)),
    ("evolve", "generations", lambda rgp, n: rgp.evolve("easy-maze", generations=n, **PAPER)),
]


def tree(rng, tests):
    """A maze controller with seven nodes a test."""
    if not tests:
        return rng.choice(MOVES)
    x, y = (sorted(rng.choices(range(10), k=2)) for _ in "xy")
    left = rng.randrange(tests)
    region = f"(in-region {x[0]} {x[1]} {y[0]} {y[1]})"
    return f"(if {region}\n{tree(rng, left)}\n{tree(rng, tests - 1 - left)})"


def maze(side):
    """A floor with a pillar in every fourth cell, from one corner to the other."""
    rows = ["".join("#" if x % 2 and y % 2 else "." for x in range(side)) for y in range(side)]
    return "\n".join([rows[0][:-1] + "G", *rows[1:-1], "S" + rows[-1][1:]])


def write_inputs():
    for scale, side in zip(SCALES, (15, 47), strict=True):
        names, rest = sizes(scale), tree(random.Random(0), 143 * scale)
        text = f'(in-world "large-maze")\n(if (in-region 0 3 0 0) (pickmove)\n{rest})'
        Path(names["tree"]).write_text(text)
        Path(names["copy"]).write_text(text.replace("(mve)", "(mvn)", 1))
        Path(names["maze"]).write_text(maze(side))


def megabytes(usage):
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def command(text, grows, scale):
    words = text.format(**sizes(scale)).split()
    if words[0] == "evolve":
        shutil.rmtree(sizes(scale)["run"], ignore_errors=True)
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen([RGP, *words], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read()
    # `diff` and `fmt --check` exit 1 when they find a difference.
    assert child.returncode in (0, 1) and "Traceback" not in said, said
    if "Compiling the engine" in said:  # only warm times count
        return command(text, grows, scale)
    return usage.ru_utime + usage.ru_stime, megabytes(usage)


def forked(prepare):
    """Time the function that `prepare` gives, in a process whose peak memory is its own."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            work = prepare()
            began = time.process_time()
            work()
            os.write(writing, str(time.process_time() - began).encode())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as answer:
        return float(answer.read()), megabytes(os.wait4(pid, 0)[2])


def action(texts, _grows, scale):
    from repl import sitting

    def prepare():
        before, timed = (text.format(**sizes(scale)) for text in texts)
        enter = sitting("(mvn)", 120, 40)
        enter(f"(settings :episodes 3) {before}")
        return partial(enter, timed)

    return forked(prepare)


def call(function, grows, scale):
    import sexp_rgp

    def prepare():
        function(sexp_rgp, sizes(1)[grows])  # imports, and loads the engine
        return partial(function, sexp_rgp, sizes(scale)[grows])

    return forked(prepare)


def main(words):
    print("| Job | Grows | Usual (s) | Tenfold (s) | Ratio | Peak (MB) |")
    print("|---|---|--:|--:|--:|--:|")
    # Commands go first, since a child's peak is never less than this process's size.
    kinds = [("rgp ", command, COMMANDS), ("", action, ACTIONS), ("sexp_rgp.", call, CALLS)]
    for prefix, measure, jobs in kinds:
        for name, grows, job in jobs:
            if words and not any(word in f"{prefix}{name} {grows}" for word in words):
                continue
            (usual, _), (large, peak) = (measure(job, grows, scale) for scale in SCALES)
            figures = f"{usual:.3f} | {large:.3f} | {large / usual:.1f} | {peak:.0f}"
            print(f"| `{prefix}{name}` | {grows or 'nothing'} | {figures} |", flush=True)
    print("\n" + "; ".join(f"{kind}: {how}" for kind, how in GROWTH.items()) + ".")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        write_inputs()
        main(sys.argv[1:])
