import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Two lists of commands that compile different kernels, and take about as long.
COMPILING = [
    ["evaluate cartpole-champion --episodes 6", "cycle mountain-car --generations 1"],
    [f"{s} --generations 1" for s in ("evolve small-maze", "cycle racetrack", "evolve racetrack")],
]


def pytest_sessionstart(session):
    """Compile each kernel once before the whole suite, or else every xdist worker would."""
    config = session.config
    if config.args_source == config.ArgsSource.TESTPATHS and config.getoption("numprocesses", None):
        with TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:

            def run(commands):
                for command in commands:  # one that fails will fail a test too
                    words = [sys.executable, "-m", "sexp_rgp", *command.split()]
                    subprocess.run(words, cwd=folder, capture_output=True)

            list(threads.map(run, COMPILING))


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, so that nothing lands in the checkout."""
    monkeypatch.chdir(tmp_path)
