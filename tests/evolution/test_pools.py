"""Real processes: results in order, and what happens when any one of them dies."""

import math
import os
import signal
import socket
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from run_support import background, wait_until
from support import rgp

from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.workers import Pool, Stopped
from sexp_rgp.syntax.errors import RgpError

SCRIPT = """
import multiprocessing, os, threading, time
from sexp_rgp.engine.workers import Pool

multiprocessing.set_start_method("spawn")
open("ran", "a").write("once ")
pool = Pool(2, threading.Event())
print(pool.map(abs, [-1, -2]), flush=True)
pool.map(time.sleep, [600, 600])
"""


def worker_ids(pool):
    def worker_id(_):
        time.sleep(0.05)
        return os.getpid()

    return set(pool.map(worker_id, range(4)))


def test_one_worker_is_this_process():
    with closing(Pool(1, threading.Event())) as pool:
        assert worker_ids(pool) == {os.getpid()}


def test_workers_stay_warm_and_one_that_dies_is_replaced(tmp_path):
    def square_or_die_once(number):
        if number == 20 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number * number

    with closing(Pool(2, threading.Event())) as pool:
        seen = worker_ids(pool) | worker_ids(pool) | worker_ids(pool)
        assert len(seen) <= 2 and os.getpid() not in seen
        assert pool.map(square_or_die_once, range(50)) == [n * n for n in range(50)]
        assert (tmp_path / "died").exists()
        with pytest.raises(ValueError, match=r"domain|nonnegative"):
            pool.map(math.sqrt, [1, -1])
        with pytest.raises(RgpError, match="keep dying"):
            pool.map(os._exit, [1])


@pytest.mark.filterwarnings("error")  # for an exception in one of joblib's threads
def test_a_stop_does_not_wait_for_tasks():
    with closing(Pool(2, stop := threading.Event())) as pool:
        workers = worker_ids(pool)
        threading.Timer(0.1, stop.set).start()
        with pytest.raises(Stopped):
            pool.map(time.sleep, [600] * 40)
        assert not any(map(psutil.pid_exists, workers))
        stop.clear()
        assert pool.map(abs, [-1]) == [1]


def test_workers_need_no_main_guard_and_end_with_a_killed_parent():
    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    Path("script.py").write_text(SCRIPT)
    with background("script.py", program=(sys.executable,)) as process:
        assert process.stdout.readline() == "[1, 2]\n"
        children = psutil.Process(process.pid).children()
        assert len(children) >= 2
        process.kill()
        wait_until(lambda: all(map(is_gone, children)))
        assert process.stderr.read() == ""
    assert Path("ran").read_text() == "once "


def test_a_scheduler_that_does_not_answer():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        done = rgp("study", "figure-11", "--scheduler", address, "--out", "study")
    assert done.returncode == 2 and f"no Dask scheduler answers at {address}" in done.stderr
    assert not Path("study").exists()


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(RgpError, match=r'pip install "\.\[cluster\]"'):
        Pool(2, threading.Event(), "never used")


def test_the_default_count_of_workers_keeps_to_a_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib treats it as it does a cgroup's quota
    with Executor() as executor:
        assert executor.workers == 1
