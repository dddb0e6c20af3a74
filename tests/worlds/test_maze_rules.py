import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import maze, maze_rows, program, rgp

from sexp_rgp.agent.lifetime import live
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.world import TERMINATED


def walk(world, moves, simulator=None, episode=0):
    """The rewards for moves such as "EEN", and the cell at the end."""
    simulator, cell = simulator or world.simulator(), np.zeros(2)
    simulator.reset(0, episode)
    rewards = [simulator.step("EWNS".index(move))[0] for move in moves]
    simulator.observe(cell)
    return rewards, world.state_of(cell)


@pytest.mark.parametrize(
    ("rows", "min_loop", "moves", "rewards", "cell"),
    [
        ("#.. S.G", 0, "N", [-1], (0, 0)),
        ("S.G", 0, "WSN", [-1, -1, -1], (0, 0)),
        ("G. .S", 0, "NW", [0, 10], (0, 1)),
        ("S*.G", 0, "EEW", [2, 0, 0], (1, 0)),
        ("S*.G", 9, "EEW", [2, 0, -1], (1, 0)),
        ("S..G", 2, "EW", [0, 0], (0, 0)),
        ("S..G", 3, "EW", [0, -1], (0, 0)),
        ("..G S..", 4, "ENWS", [0, 0, 0, 0], (0, 0)),
        ("..G S..", 5, "ENWS", [0, 0, 0, -1], (0, 0)),
        ("S..G", 3, "ENW", [0, -1, 0], (0, 0)),  # a bump is a move
        ("S..G", 3, "NNEW", [-1, -1, 0, -1], (0, 0)),  # and keeps its cell occupied
    ],
)
def test_rewards(rows, min_loop, moves, rewards, cell):
    assert walk(maze(rows, min_loop=min_loop), moves) == (rewards, cell)


def test_each_episode_starts_afresh():
    world = maze("S*.G")
    simulator = world.simulator()
    assert walk(world, "EE", simulator) == walk(world, "EE", simulator, 1) == ([2, 0], (2, 0))
    assert simulator.step(0) == (10, TERMINATED)


def test_fitness_is_exp_of_the_mean_reward():
    assert live(program("(mve)"), maze("S*.G"), 0).fitness == pytest.approx(math.exp(12 / 3))


def test_a_users_map_has_time_for_every_open_cell():
    assert maze("S.G").settings.max_steps == 50
    assert maze("#" * 70 + " S" + "." * 68 + "G").settings.max_steps == 70


@pytest.mark.parametrize("p_o", [0, 0.2, 0.7, 1])
def test_doors_open_with_p_o(p_o):
    world = maze("SDG", p_o=p_o)
    walks = [walk(world, "E", episode=episode) for episode in range(800)]
    assert all(each in (([0], (1, 0)), ([-1], (0, 0))) for each in walks)
    share = sum(cell == (1, 0) for _, cell in walks) / 800
    assert share == pytest.approx(p_o, abs=4 * math.sqrt(p_o * (1 - p_o) / 800))


@pytest.mark.parametrize("t_u", [1, 3, 4])
def test_doors_are_set_every_t_u_moves(t_u):
    world = maze("SDG", p_o=0.5, t_u=t_u, episodes=200)
    episodes = live(program("(mve)"), world, 0).episodes
    waits = {episode.steps - 2 for episode in episodes if episode.terminated}
    assert {0, t_u, 2 * t_u} <= waits and all(wait % t_u == 0 for wait in waits)


def test_a_door_cell_can_always_be_left():
    world = maze("SD.G", p_o=0.5, t_u=1)
    inside = [e for e in range(60) if walk(world, "E", episode=e)[1] == (1, 0)]
    assert inside and all(walk(world, "EE", episode=e)[1] == (2, 0) for e in inside)


def test_random_starts_cover_the_floor_that_leads_to_the_goal():
    world = maze(".#.* #S.G", random_start=True)
    assert {walk(world, "", episode=e)[1] for e in range(60)} == {(1, 0), (2, 0), (2, 1)}


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("; a map\nS..\n.x.\n..G\n", "3:2", "'x' is not a cell"),
        ("S . G\n", "1:2", "' ' is not a cell"),
        ("S..\n..\n..G\n", "2:3", "ragged rows"),
        ("\n  ...\n  ..G\n", "2:3", "no start"),
        ("S..\n...\n", "1:1", "no goal"),
        ("S.G\n..S\n", "2:3", "second start"),
        ("S#.\n#.G\n", "2:3", "unreachable"),
        ("; nothing\n", "1:1", "no rows"),
        ("S" + "." * 2048 + "G", "1:1", "limit of 2,048"),
        ("S\n" + ".\n" * 2048 + "G", "2049:1", "limit of 2,048"),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_maze_is_located(text, place, cause):
    Path("bad.maze").write_text(text)
    done = rgp("run", "-", "--world", "bad.maze", input="(mve)")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"bad.maze:{place}: error: ")
    assert cause in done.stderr and "^" in done.stderr


@settings(max_examples=25)
@given(maze_rows("..#*D"))
def test_a_maze_reads_the_same_however_it_was_saved(rows):
    lines = [f"\t{row.lower()}  ; caf\u00e9" for row in rows.split()]
    Path("saved \u00e9.MAZE").write_bytes(("\ufeff\r\n" + "\r\n\r\n".join(lines)).encode())
    assert open_world("saved \u00e9.MAZE").grid.rows == maze(rows).grid.rows


@settings(max_examples=300)
@given(
    st.text("SG.#*DF; \n\t\0\x0c\u2028\u017f\u00df", max_size=30)
    | st.builds(
        lambda rows, at, text: rows[:at] + text + rows[at + 1 :],
        maze_rows().map(lambda rows: rows.replace(" ", "\n")),
        st.integers(0, 40),
        st.text("SG.#*D;\n", max_size=2),
    )
)
def test_any_text_is_a_maze_or_a_located_error(text):
    try:
        world = open_world("fuzz.maze", {"episodes": 1}, map=Source("fuzz.maze", text))
    except RgpError as error:
        assert str(error).startswith("fuzz.maze:") and error.span.start <= len(text)
    else:
        assert live(program("(randmove)"), world, 0).steps > 0
