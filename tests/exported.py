"""Exported Python and C as objects with `reset`, `act` and `reward`, and a lifetime's check."""

import ctypes
import shutil
import subprocess
from itertools import count
from pathlib import Path

import pytest

from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.syntax.errors import RgpError

WARNINGS = ["-Wall", "-Wextra", "-Wdouble-promotion", "-pedantic", "-Werror"]
C99, CPP = ["cc", "-std=c99", *WARNINGS], ["c++", "-x", "c++", *WARNINGS]
_libraries = count()


def python_module(text):
    namespace = {}
    exec(compile(text.encode(), "exported.py", "exec"), namespace)
    return namespace


def c_library(text, compiler=C99):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    # A name is used once, since the loader would hand back the library that it already has.
    library = Path(f"exported{next(_libraries)}.so").resolve()
    Path("exported.c").write_text(text)
    command = [*compiler, "-shared", "-fPIC", "exported.c", "-o", library, "-lm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr + text
    return ctypes.CDLL(str(library))


class CController:
    """For C that is named `it`."""

    def __init__(self, library, world, seed=0, single=False):
        self.library, self.controls = library, len(world.controls)
        self.real = ctypes.c_float if single else ctypes.c_double
        self.state = (ctypes.c_double * 10_000)(*[0.123] * 10_000)  # as dirty as a stack
        library.it_init(self.state, ctypes.c_uint64(seed))
        if hasattr(library, "it_reward"):
            self.reward = lambda value, *ends: library.it_reward(
                self.state, self.real(value), *ends
            )

    def reset(self):
        self.library.it_reset(self.state)

    def act(self, state):
        action = (self.real * self.controls)()
        index = self.library.it_act(self.state, (self.real * len(state))(*state), action)
        return list(action) if self.controls and index == 0 else index


def moves_of(source, world, seed):
    """Each move of a lifetime, as far as any error, with whether it terminated or was truncated."""
    lifetime, moves = Lifetime(source.unshared(), world, seed), []
    try:
        for move in lifetime.moves():
            episode = lifetime.episodes[move.episode]
            moves.append((move, episode.terminated, episode.over and not episode.terminated))
    except RgpError:
        pass
    return moves


def actions_of(controller, moves):
    """What a controller does when it is shown the states and rewards of these moves."""
    actions = []
    for move, terminated, truncated in moves:
        action = controller.act(move.state)
        actions.append(tuple(action) if isinstance(action, list) else action)
        if hasattr(controller, "reward"):
            controller.reward(move.reward, terminated, truncated)
        if terminated or truncated:
            controller.reset()
    return actions
