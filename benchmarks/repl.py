"""The REPL's waits: a piped one-liner, the first prompt, a step's redraw, and going back.

Run it with `python benchmarks/repl.py`. Each time but those of going back is the least of several,
in CPU seconds except for the prompt's.
 Bytecode is cached, as it is in an installed package.
"""

import io
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pexpect
from rich.console import Console

from sexp_rgp.repl.answering import answer
from sexp_rgp.repl.commands.catalog import new_session
from sexp_rgp.syntax.forms import size
from sexp_rgp.syntax.reader import read, read_all
from sexp_rgp.syntax.source import Source

RGP = str(Path(sys.executable).with_name("rgp"))
REPEATS = 9
PLANTS = {
    "motor": "(let ((e (- setpoint tacho))) (act (+ (* 0.5 e) (* 0.02 (integral e)))))",
    "gym:CartPole-v1": "(if (> (+ angle (* 0.1 spin)) 0) (push-right) (pickmove))",
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(action: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    action()
    return clock() - start


def least(action: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    return min(seconds(action, clock) for _ in range(REPEATS))


def one_liner(env: dict[str, str]) -> None:
    def run(*command: str) -> None:
        subprocess.run(command, input=b"(+ 1 2)", env=env, check=True, capture_output=True)

    ours = least(partial(run, RGP), children_seconds)
    theirs = least(partial(run, sys.executable, "-c", "import lark, numpy"), children_seconds)
    print(f"piped one-liner: {ours * 1000:.0f} ms, {ours / theirs:.2f} times `import lark, numpy`")


def first_prompt(env: dict[str, str]) -> None:
    children = []

    def wait() -> None:
        children.append(pexpect.spawn(RGP, env={**env, "TERM": "xterm"}))
        children[-1].expect("rgp>")

    print(f"first prompt: {least(wait, time.perf_counter) * 1000:.0f} ms of wall time")
    for child in children:
        child.close(force=True)


def tree(tests: int) -> str:
    if tests == 0:
        return "(pickmove)"
    left = tests // 2
    return f"(if (in-region 0 {tests % 9} 0 {tests % 7}) {tree(left)} {tree(tests - 1 - left)})"


def chain(tests: int) -> str:
    return "(if (> x 99) (mve) " * tests + "(pickmove)" + ")" * tests


def sitting(
    controller: str, columns: int, lines: int, world: str = "large-maze"
) -> Callable[[str], None]:
    session = new_session(on_terminal=True)
    session.console = Console(file=io.StringIO(), width=columns, height=lines, force_terminal=True)

    def enter(text: str) -> None:
        for form, span in read_all(Source("<benchmark>", text)):
            assert answer(session, form, span, lambda values: None)

    enter(f'(seed 1) (in-world "{world}" :episodes 20000) (defcontroller {controller})')
    return enter


def redraws() -> None:
    for name, make, tests in (("bushy", tree, 143), ("chain", chain, 200)):
        for controller in (make(tests), make(10 * tests)):
            for columns, lines in ((80, 24), (200, 50)):
                step = partial(sitting(controller, columns, lines), "(step)")
                what = f"{name} tree of {size(read(controller)):,} nodes, {columns} columns"
                print(f"step and redraw, {what}: {least(step) * 1000:.1f} ms")


def going_back() -> None:
    """The slowest of twenty, since a move that is just after a snapshot is the quickest."""
    for world, controller in {"large-maze": tree(143), **PLANTS}.items():
        enter = sitting(controller, 200, 50, world)
        for step in (100, 100_000):
            enter(f"(jump {step})")
            for command in ("(back)", "(step)"):
                most = max(seconds(partial(enter, command), time.process_time) for _ in range(20))
                print(f"{command} and redraw at step {step:,}, {world}: {most * 1000:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        env = {**os.environ, "PYTHONPYCACHEPREFIX": scratch, "XDG_STATE_HOME": scratch}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        env["OPENBLAS_NUM_THREADS"] = "1"  # or numpy's idle threads would flatter us
        one_liner(env)
        first_prompt(env)
    redraws()
    going_back()


if __name__ == "__main__":
    main()
