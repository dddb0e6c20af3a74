"""For tests that stop `rgp` midway: commands in the background, and a real Dask cluster."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from support import RGP

PATIENCE = 240  # seconds; only a broken test waits this long
UNTIMED = ("checkpoint", ".lock")


def wait_until(condition, process=None):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.005)


@contextmanager
def background(*arguments, program=(RGP,), **options):
    """A command in a process group of its own, as a shell would start it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command = [*program, *map(str, arguments)]
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def press_ctrl_c(process):
    """Gives what it printed."""
    os.killpg(process.pid, signal.SIGINT)
    output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130, errors
    assert "Traceback" not in errors, errors
    return output, errors


def results_in(folder):
    """Every file that must not depend on how the work was stopped or shared."""
    paths = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and not name.startswith(UNTIMED)
    }


@contextmanager
def cluster(folder):
    """A scheduler and two workers on loopback. Gives its address and the workers' processes."""
    file = folder / "scheduler.json"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", file]
    common += ["--dashboard-address", "127.0.0.1:0"]

    def dask(role, *arguments):
        program = (sys.executable, "-m", f"distributed.cli.dask_{role}")
        return background(*common, *arguments, program=program, **quiet)

    worker = ["--no-nanny", "--nthreads", 1, "--local-directory", folder]
    with (
        dask("scheduler", "--port", 0) as scheduler,
        dask("worker", *worker) as first,
        dask("worker", *worker) as second,
    ):
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"), scheduler)
        address = json.loads(file.read_text())["address"]
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
        yield address, scheduler, (first, second)
