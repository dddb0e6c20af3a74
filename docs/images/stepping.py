"""Run this to draw stepping.png: what the real REPL puts on a terminal."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont

COLUMNS, LINES = 88, 24
WIDTH, HEIGHT, MARGIN, POINTS = 17, 34, 20, 28
PAPER = "#1d2026"
INKS = {
    "default": "#d7dae0",
    "red": "#ef7b82",
    "green": "#98d379",
    "brown": "#e5c07b",
    "blue": "#61afef",
    "magenta": "#c990e6",
    "cyan": "#56c6d2",
    "brightblack": "#6f7785",
}


def capture() -> pyte.Screen:
    screen = pyte.Screen(COLUMNS, LINES)
    stream = pyte.ByteStream(screen)
    with tempfile.TemporaryDirectory() as state:
        env = {**os.environ, "TERM": "xterm-256color", "XDG_STATE_HOME": state}
        env.pop("NO_COLOR", None)
        arguments = ["-m", "sexp_rgp", "repl", "section-3", "--seed", "1"]
        child = pexpect.spawn(sys.executable, arguments, env=env, dimensions=(LINES, COLUMNS))
        screen.write_process_input = child.send
        for keys, awaited in [("", "step 0 |"), ("(jump 77)\r", "step 77 |"), ("(step", "count)")]:
            child.send(keys)
            while awaited not in screen.display[-1]:
                with suppress(pexpect.TIMEOUT):
                    # pyte has no dim, so grey stands for it.
                    stream.feed(child.read_nonblocking(65536, 0.1).replace(b"[2m", b"[90m"))
        child.close(force=True)
    return screen


def draw(screen: pyte.Screen) -> Image.Image:
    faces = [FontProperties(family="DejaVu Sans Mono", weight=w) for w in ("normal", "bold")]
    fonts = [ImageFont.truetype(findfont(face), POINTS) for face in faces]
    first = next(y for y, line in enumerate(screen.display) if "(jump" in line)
    size = COLUMNS * WIDTH + 2 * MARGIN, (LINES - first) * HEIGHT + 2 * MARGIN
    image = Image.new("RGB", size, PAPER)
    pen = ImageDraw.Draw(image)
    for y in range(first, LINES):
        for x in range(COLUMNS):
            cell = screen.buffer[y][x]
            left, top = MARGIN + x * WIDTH, MARGIN + (y - first) * HEIGHT
            ink = INKS.get(cell.fg, INKS["default"])
            if cell.reverse or cell.data == "\u2588":
                pen.rectangle((left, top, left + WIDTH - 1, top + HEIGHT - 1), ink)
            pen.text((left, top), cell.data, PAPER if cell.reverse else ink, fonts[cell.bold])
    return image


if __name__ == "__main__":
    draw(capture()).save(Path(__file__).with_suffix(".png"), optimize=True)
