"""Two ways to sit at the REPL: piped, within this process, and through a pseudo-terminal."""

import io
import os
import sys
import time
from typing import NamedTuple

import pexpect
import pyte
import pytest
from support import RGP

from sexp_rgp.repl.starting import start


class Answer(NamedTuple):
    values: list[str]
    messages: str
    succeeded: bool


@pytest.fixture
def piped(monkeypatch, capsys):
    """Pipe text into the REPL. Unless `failing`, there must be no error."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")

    def run(text, *files, failing=False, seed=1, world=None):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        succeeded = start(files, world, seed)
        out, err = capsys.readouterr()
        assert "internal error" not in err, err
        assert succeeded != failing, err
        return Answer(out.splitlines(), err, succeeded)

    return run


class Terminal:
    """The installed command, and the screen that it draws on."""

    def __init__(self, arguments, columns, lines, env):
        self.child = pexpect.spawn(
            RGP, list(arguments), env=env, dimensions=(lines, columns), encoding="utf-8"
        )
        self.child.delaybeforesend = None
        self.screen = pyte.Screen(columns, lines)
        self.screen.write_process_input = self.child.send
        self.stream = pyte.Stream(self.screen)
        self.wait_for_prompt()

    @property
    def lines(self):
        return [line.rstrip() for line in self.screen.display]

    @property
    def text(self):
        return "\n".join(self.lines)

    def wait(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.text
            try:
                self.stream.feed(self.child.read_nonblocking(65536, timeout=0.1))
            except pexpect.TIMEOUT:
                continue

    def wait_for(self, text):
        self.wait(lambda: text in self.text)

    def wait_for_prompt(self):
        """Until the cursor stands at an empty prompt, over the toolbar."""
        cursor = self.screen.cursor
        self.wait(
            lambda: (
                cursor.x == 5 and self.lines[cursor.y].startswith("rgp>") and "|" in self.lines[-1]
            )
        )

    def type(self, keys, then=None):
        self.child.send(keys)
        if then is not None:
            self.wait_for(then)

    def enter(self, keys, then):
        self.type(keys + "\r", then)
        self.wait_for_prompt()

    def leave(self):
        self.type("\x04")
        self.child.expect(pexpect.EOF, timeout=60)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def terminal(tmp_path):
    opened = []

    def open_terminal(*arguments, columns=80, lines=24, **variables):
        env = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "COLUMNS", "LINES")}
        env |= {"TERM": "xterm-256color", "PYTHONUTF8": "1", "XDG_STATE_HOME": str(tmp_path)}
        opened.append(Terminal(arguments, columns, lines, env | variables))
        return opened[-1]

    yield open_terminal
    for each in opened:
        each.child.close(force=True)
