from pathlib import Path

import pytest
from support import program

from sexp_rgp.agent.lifetime import live
from sexp_rgp.settings import parse_assignments
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world, with_settings

LAKE = 'world = "gym:FrozenLake-v1"\n'


def world_of(text, **changes):
    Path("w.toml").write_text(text)
    return open_world("w.toml", changes)


def test_files_build_on_each_other():
    Path("lakes").mkdir()
    Path("lakes/dry.toml").write_text(f"{LAKE}episodes = 7\n[kwargs]\nis_slippery = false")
    world = world_of('world = "lakes/dry.toml"\nkwargs.map_name = "8x8"', max_steps=9)
    assert world.settings.kwargs == {"is_slippery": False, "map_name": "8x8"}
    assert (world.state_count, world.settings.episodes, world.settings.max_steps) == (64, 7, 9)
    assert with_settings(world, {"kwargs": {"map_name": "4x4"}}).state_count == 16


def test_set_reaches_keyword_arguments_with_their_case():
    changes = parse_assignments(["kwargs.Length=3", "KWARGS.mode=Fast", "episodes=2"])
    assert changes == {"kwargs": {"Length": 3, "mode": "Fast"}, "episodes": 2}


def test_a_compiled_world_can_be_renamed():
    world = world_of('world = "mountain-car"\nobservations = ["P", "v"]\nactions = "a, b, c"')
    text = program("(if (< v 0) (a) (c))").with_world(world).text()
    assert text.startswith('(in-world "mountain-car" :observations ("p" "v")')
    assert live(program(text), program(text).require_world(), 0).mean_return > -200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAKE + "actions = ['a', 'b']", "gives 2 names, but this world has 4"),
        (LAKE + "actions = ['a', 'b', 'c', 'A']", "gives `a` twice"),
        (LAKE + "actions = ['a', 'b', 'c', 'if']", "cannot use `if`"),
        (LAKE + "observations = ['t']", "cannot use `t`"),
        (LAKE + "observations = ['obs-1']", "cannot use `obs-1`"),
        (LAKE + "observations = ['my cell']", "a name is a letter"),
        (LAKE + "observations = [1]", "a list of names"),
        (LAKE + "is_slippery = false", "go under `kwargs`"),
        (LAKE + "kwargs = {a = inf}", "finite numbers"),
        (LAKE + "kwargs = {a = 2020-01-01}", "finite numbers"),
        (LAKE + "kwargs = 3", "takes a table"),
        (LAKE + "episodes =\u00a03", "no-break space"),
        ('world = "cartpole"\nkwargs = {a = 1}', "is for gym: worlds"),
        ('world = "small-maze"\nobservations = ["a", "b"]', "cannot be renamed"),
        ('\nworld = "gym:Nowhere-v0"', "`Nowhere` doesn't exist"),
        ('\nworld = "w.toml"', "in a circle"),
        ('\nworld = "cartpol"', "did you mean `cartpole`"),
    ],
)
def test_a_mistake_is_located(text, cause):
    with pytest.raises(RgpError) as caught:
        world_of(text)
    assert str(caught.value).startswith("w.toml:2:") and cause in caught.value.message


def test_an_action_cannot_hide_a_lisp_operator():
    with pytest.raises(RgpError, match="cannot use `push`, which Lisp has"):
        live(program("(act 0)"), open_world("cartpole", {"actions": ["push", "pull"]}), 0)
