"""Draws with matplotlib as it comes, whatever the user's own settings for it."""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from sexp_rgp.syntax.errors import RgpError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EMBEDDED_FONTS = {"pdf.fonttype": 42}  # many publishers refuse Type 3, the default


@contextmanager
def default_style() -> Iterator[None]:
    """Import the modules that draw, and call them, in here. It leaves every setting as it was."""
    import_matplotlib()
    import matplotlib.style

    with matplotlib.style.context(["default", EMBEDDED_FONTS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        yield


def import_matplotlib() -> None:
    """It refuses to load if MPLBACKEND names a backend that is not there. Files need none."""
    if "matplotlib" in sys.modules:
        return
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    except (OSError, UnicodeDecodeError) as error:
        raise RgpError(f"matplotlib cannot read its settings (matplotlibrc): {error}") from None
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend  # for the user's own plots


def saved(figure: "Figure", format: str = "png") -> bytes:
    """The file's content. Users' text in it stays text, and is never read as mathematics."""
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_parse_math(False)
    dateless = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    figure.savefig(content := io.BytesIO(), format=format, metadata=dateless)
    return content.getvalue()
