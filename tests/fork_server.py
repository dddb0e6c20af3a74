"""Runs the installed `rgp` in forks of a process that has done the slow imports once.

Each line of input is a request: the arguments, the current folder, the environment, and a folder
for the three standard streams. The answer is a line with the exit status.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import sys
from pathlib import Path

TIMEOUT = 300
# Not matplotlib, which reads the current folder's settings as it is imported.
PRELOADED = [
    *["filelock", "joblib", "scipy.stats", "sexp_rgp.__main__", "sexp_rgp.cli.app"],
    *["sexp_rgp.api.functions", "sexp_rgp.api.searches", "sexp_rgp.engine.evaluator"],
    *["sexp_rgp.repl.starting", "sexp_rgp.trees.simplify", "sexp_rgp.views.terminal.runs"],
]


def warm_up():
    for module in PRELOADED:
        importlib.import_module(module)
    import sexp_rgp
    from sexp_rgp.engine import kernels

    sexp_rgp.run(sexp_rgp.parse("(when t (mvn))"), "easy-maze")  # the grammar and the prelude
    kernels.derive(0, 0)  # LLVM


def serve():
    """Returns only in a child, with its request."""
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.path[0] = str(Path(sys.executable).parent)  # as for the script, and not among the tests
    warm_up()
    gc.freeze()
    sys.argv, folder, environment, streams = serve()
    for number, mode in enumerate(["rb", "ab", "ab"]):
        with Path(streams, str(number)).open(mode) as file:
            os.dup2(file.fileno(), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.alarm(TIMEOUT)
    runpy.run_path(sys.argv[0], run_name="__main__")
