"""A world is one class and one entry, and the tools go by what it declares."""

from pathlib import Path

import pytest
from small_worlds import Drift
from support import program

import sexp_rgp
from sexp_rgp.agent.lifetime import live
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.plots.films import film
from sexp_rgp.views.rollouts import watch
from sexp_rgp.views.sketches import SKETCHES
from sexp_rgp.worlds import MAP_SUFFIXES
from sexp_rgp.worlds.catalog import FILE_KINDS, bundled_worlds, open_world
from sexp_rgp.worlds.episodes import transitions


def test_the_suffixes_known_without_numpy_are_the_registered_ones():
    assert tuple(FILE_KINDS) == MAP_SUFFIXES


@pytest.mark.parametrize("name", bundled_worlds())
def test_a_bundled_world_has_what_it_declares(name):
    world = open_world(name)
    if not world.is_external:
        assert world.is_compiled
        assert world.drawing in (("maze", "track") if world.grid else ("", *SKETCHES))
    if world.is_finite:
        assert set(world.starts()) <= set(world.states())


def test_one_entry_makes_a_world_that_can_be_searched(monkeypatch):
    monkeypatch.setitem(FILE_KINDS, ".drift", lambda *_: Drift())
    Path("a.drift").touch()
    settings = {"max_steps": 8, "generations": 3, "population": 40}
    found = sexp_rgp.evolve("a.drift", seed=1, workers=1, **settings)
    assert found.fitness > -3  # standing still earns -4 on average
    with pytest.raises(RgpError, match="drift has no drawing to film"):
        film(watch(program("(stay)"), open_world("a.drift"), 0))


@pytest.mark.parametrize("name", ["cartpole", "racetrack", "small-maze", "gym:FrozenLake-v1"])
def test_a_plain_episode_is_the_interpreters(name):
    world = open_world(name, {"episodes": 1})
    with world.opened() as simulator:
        steps = list(transitions(world, simulator, lambda _: 1, 5, 0))
    [episode] = live(program("(act 1)"), world, 5).episodes
    assert len(steps) == episode.steps
    assert sum(step.reward for step in steps) == pytest.approx(episode.total)
    assert [step.state for step in steps[1:]] == [step.next_state for step in steps[:-1]]
