"""The example notebook, in a real kernel."""

import base64

import pytest
from support import ROOT

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")


def test_the_example_notebook_shows_equations_and_pictures():
    notebook = nbformat.read(ROOT / "docs" / "notebook.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=300)
    controller, lived, evolved, shown = (
        {kind: data for output in cell.outputs for kind, data in output.get("data", {}).items()}
        for cell in notebook.cells
        if cell.cell_type == "code"
    )
    assert "integral" in controller["text/html"] and "I[t-1] + e" in controller["text/latex"]
    assert "full length" in lived["text/html"] and r"\mathit{volts} &=" in evolved["text/latex"]
    for result in lived, evolved, shown:
        assert base64.b64decode(result["image/png"]).startswith(b"\x89PNG")
