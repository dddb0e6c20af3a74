"""Whatever has happened to a run's files, loading them works or gives a clear error."""

import copy
import hashlib
import io
import json
import shutil
import tempfile
import tracemalloc
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from sexp_rgp.runs import evolving
from sexp_rgp.runs.history import read_history
from sexp_rgp.runs.plans import RunOptions
from sexp_rgp.runs.resuming import resume
from sexp_rgp.search.job import new_job
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.terminal.charts import Chart, Line
from sexp_rgp.views.terminal.runs import curves_in
from sexp_rgp.worlds.catalog import open_world

FIXTURE = Path(__file__).with_name("run-format-1")
CHECKPOINT = (FIXTURE / "checkpoint.npz").read_bytes()
JUNK = st.sampled_from(
    [None, True, -1, 0, 3, 2**70, 0.5, -1e308, "", "x", "\0", "a.toml", "(", [], [[]], [{}], {}]
)


@contextmanager
def copied():
    with tempfile.TemporaryDirectory() as parent:
        yield shutil.copytree(FIXTURE, Path(parent, "run"))


def resume_or_refuse(folder):
    with suppress(RgpError):
        resume(folder, options=RunOptions(workers=1))


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def spoilt(value, data):
    """The JSON, with one part replaced or removed."""
    value = parent = copy.deepcopy(value)
    *steps, last = data.draw(st.sampled_from(list(places(value))))
    for step in steps:
        parent = parent[step]
    parent[last] = data.draw(JUNK)
    if data.draw(st.integers(0, 4)) == 0:
        del parent[last]
    return json.dumps(value)


def members():
    with zipfile.ZipFile(io.BytesIO(CHECKPOINT)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def forged(parts, compression=zipfile.ZIP_STORED):
    """A checkpoint with a true checksum, as anyone could make from the documented format."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
        archive.comment = bytes(64)
    body = buffer.getvalue()[:-64]
    return body + hashlib.sha256(body).hexdigest().encode()


@settings(max_examples=40)
@given(st.integers(0, len(CHECKPOINT) - 1), st.integers(1, 255), st.booleans())
def test_any_change_to_a_checkpoint_is_noticed(place, bits, cut):
    rest = b"" if cut else bytes([CHECKPOINT[place] ^ bits]) + CHECKPOINT[place + 1 :]
    with copied() as folder, pytest.raises(RgpError, match=r"checkpoint\.npz is damaged"):
        (folder / "checkpoint.npz").write_bytes(CHECKPOINT[:place] + rest)
        resume(folder)


@settings(max_examples=40)
@given(st.data())
def test_forged_checkpoints(data):
    parts = members()
    name = data.draw(st.sampled_from(sorted(parts)))
    if name == "header.json":
        parts[name] = spoilt(json.loads(parts[name]), data)
    else:
        place = data.draw(st.integers(0, len(parts[name]) - 1))
        parts[name] = (
            parts[name][:place] + data.draw(st.binary(max_size=2)) + parts[name][place + 1 :]
        )
    with copied() as folder:
        (folder / "checkpoint.npz").write_bytes(forged(parts))
        resume_or_refuse(folder)


@settings(max_examples=50)
@given(st.data(), st.booleans())
def test_spoilt_settings(data, before_any_checkpoint):
    with copied() as folder:
        path = folder / "settings.json"
        path.write_text(spoilt(json.loads(path.read_text()), data))
        for checkpoint in folder.glob("*.npz") if before_any_checkpoint else ():
            checkpoint.unlink()
        resume_or_refuse(folder)


@settings(max_examples=40)
@given(st.data(), st.binary(max_size=3))
def test_spoilt_results_can_be_shown_or_are_refused(data, junk):
    with copied() as folder, suppress(RgpError):
        result, history = folder / "result.json", (folder / "history.csv").read_bytes()
        result.write_text(spoilt(json.loads(result.read_text()), data))
        place = data.draw(st.integers(0, len(history)))
        (folder / "history.csv").write_bytes(history[:place] + junk + history[place + 1 :])
        Console(file=io.StringIO()).print(curves_in(folder))


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_pickles_bombs_and_other_formats_are_refused():
    np.save(pickled := io.BytesIO(), np.array([Trap()]))
    newer = json.dumps({**json.loads(members()["header.json"]), "format": 2})
    for content, complaint in [
        (forged({**members(), "trees.npy": pickled.getvalue()}), "not an archive of plain"),
        (forged({**members(), "x.npy": bytes(10**7)}, zipfile.ZIP_DEFLATED), "not an archive of"),
        (forged({**members(), "header.json": newer}), "is in format 2"),
    ]:
        with copied() as folder, pytest.raises(RgpError, match=complaint):
            (folder / "checkpoint.npz").write_bytes(content)
            resume(folder)
    assert not Path("unpickled").exists()


def test_a_checkpoint_is_not_taken_for_other_settings():
    with copied() as folder, pytest.raises(RgpError, match=r"not saved with what settings\.json"):
        path = folder / "settings.json"
        path.write_text(path.read_text().replace('"p_mut": 0.5', '"p_mut": 0.25'))
        resume(folder)


def test_memory_does_not_grow_with_generations():
    def measure(progress):
        held.append((progress.generation, tracemalloc.get_traced_memory()[0]))

    held, world = [], open_world("easy-maze", {"population": 2, "generations": 6000})
    evolving.evolve(new_job(open_world("easy-maze", {"generations": 1}), 1, "paper"))
    tracemalloc.start()
    try:
        controls = RunOptions(workers=1, on_progress=measure)
        run = evolving.evolve(new_job(world, 1, "paper"), Path("run"), options=controls)
    finally:
        tracemalloc.stop()
    (first, early), (last, late) = held[1], held[-1]
    assert first < last == 6000
    assert late - early < 40 * (last - first)  # bytes; a row that was kept would take over 200
    assert run.history()["generation"] == list(range(1, 6001))
    assert run.history(most=3)["generation"] == [1, 2001, 4001, 6000]


def test_a_half_written_row_is_left_out():
    assert read_history(b"round,phase,cost\n1,ga,2.5\n2,td,2\n3,t") == {
        "round": [1, 2],
        "phase": ["ga", "td"],
        "cost": [2.5, 2.0],
    }


def test_a_chart_in_plain_characters():
    console = Console(file=io.TextIOWrapper(io.BytesIO(), "ascii"), width=19, record=True)
    console.print(Chart("Up", "x", [Line("", [0, 1, 2], [0, float("nan"), 3])], height=2))
    assert console.export_text().splitlines() == [
        "Up",
        "        3 |    ****",
        "        0 |*****",
        "           0  x   2",
    ]
