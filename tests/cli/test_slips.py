"""A new user's first mistakes get the cause, and what would be right."""

from pathlib import Path

import pytest
from support import rgp


@pytest.fixture(autouse=True)
def files(scratch_folder):
    for name in ("rooms.maze", "rooms.txt"):
        Path(name).write_text("S.#\n..G\n")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("(if (x < 2) (mve) (mvn))", "the operator comes first: write (< x 2)"),
        ("(y == 0)", "write (= y 0)"),
        ("(list + 2)", "unbound variable `+`"),
        ("(move-right)", "`move-east` or `move-north` or `move-south` or `move-west`?"),
        ("(move-nort)", "did you mean `move-north`?"),
        ('(load "rooms.maze")', 'enter it with (in-world "rooms.maze")'),
        ('(in-world "rooms")', "did you mean `rooms.maze`?"),
        ('(in-world "rooms.txt")', "must end in .maze or .track"),
    ],
)
def test_at_the_prompt(typed, advice):
    assert advice in rgp("rooms.maze", input=typed).stderr


def test_a_map_can_be_shown_or_entered_by_itself():
    assert rgp("show", "rooms.maze").stdout.splitlines()[0] == "1 S   · ███"
    rgp("show", "rooms.maze", "--out", "rooms.png")
    assert Path("rooms.png").read_bytes().startswith(b"\x89PNG")
    assert rgp("rooms.maze", input="(list x y)").stdout == "(0 1)\n"


def test_apropos_names_each_command_once():
    names = [line.split()[0] for line in rgp(input='(apropos "unbreak")').stdout.splitlines()]
    assert names == ["unbreak", "nil"]
