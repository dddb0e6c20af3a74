"""The interpreter's speed: (fib 25) against CPython, and the time to load a megabyte.

Run it as `python benchmarks/lisp.py`. Each figure is the least CPU time of several runs.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from itertools import count

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.syntax.forms import Form, call
from sexp_rgp.syntax.printer import pretty, write
from sexp_rgp.syntax.reader import read
from sexp_rgp.syntax.source import Source

MEGABYTE = 2**20
FIB = "(defun fib (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))"
DEFINITION = """\
(defun score-{0} (items limit)
  (let ((total 0))
    (dolist (item items total)
      (cond ((> item limit) (incf total {0}))
            ((evenp item) (decf total))))))
"""


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def tree(depth: int, generator: random.Random) -> Form:
    """A controller of the shape that evolution makes."""
    if depth == 0:
        return call(generator.choice(["mvn", "mvs", "mve", "mvw"]))
    test = call("in-region", *(generator.randrange(10) for _ in range(4)))
    return call("if", test, tree(depth - 1, generator), tree(depth - 1, generator))


def megabyte_of(piece: Callable[[int], str]) -> Source:
    pieces, length = [], 0
    for index in count():
        pieces.append(piece(index))
        if (length := length + len(pieces[-1])) >= MEGABYTE:
            break
    return Source("<megabyte>", "".join(pieces))


def main() -> None:
    interpreter = Interpreter()
    interpreter.evaluate(read(FIB))
    run = partial(interpreter.evaluate, read("(fib 25)"))
    times = [(seconds(run), seconds(lambda: fib(25))) for _ in range(9)]
    ours, python = (min(column) for column in zip(*times, strict=True))
    print(f"(fib 25): {ours:.3f} s, {ours / python:.1f} times CPython")

    generator = random.Random(0)
    programs = {
        "indented trees": lambda i: pretty(call("lambda", None, tree(6, generator))) + "\n",
        "one-line trees": lambda i: write(call("lambda", None, tree(6, generator))) + "\n",
        "one-line functions": "(defun add-{0} (number) (+ number {0}))\n".format,
        "functions full of macros": DEFINITION.format,
    }
    for name, piece in programs.items():
        source = megabyte_of(piece)
        best = min(seconds(lambda source=source: Interpreter().load(source)) for _ in range(2))
        print(f"1 MB of {name}: {best:.2f} s to read, expand and compile")


if __name__ == "__main__":
    main()
