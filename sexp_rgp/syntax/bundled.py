"""The files that ship in `programs/`."""

from importlib.resources import files
from pathlib import Path


def bundled(folder: str, suffix: str) -> dict[str, Path]:
    """The bundled files of one kind, by name."""
    paths = Path(str(files("sexp_rgp.programs") / folder)).glob(f"*{suffix}")
    return {path.stem: path for path in sorted(paths)}
