"""Our worlds as Gymnasium environments."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import sexp_rgp
from sexp_rgp.worlds.catalog import bundled_worlds, open_world, trace
from sexp_rgp.worlds.gym import is_gym

PLANTS = Path(__file__).with_name("plants")
OURS = [name for name in bundled_worlds() if not is_gym(trace(name).base)]


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.parametrize("name", [*OURS, PLANTS / "thermostat.world"], ids=lambda n: Path(n).stem)
def test_every_world_passes_gymnasiums_check(name):
    check_env(sexp_rgp.make_env(name))


def episode_of(env, policy, seed=None):
    (observation, _), total, ended = env.reset(seed=seed), 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, ended = total + reward, terminated or truncated
    return total, terminated, truncated


@pytest.mark.parametrize("name", ["pendulum", "mountain-car"])
def test_a_seed_gives_the_lifetime_that_run_has(name):
    champion, env = sexp_rgp.load(f"{name}-champion", name), sexp_rgp.make_env(name, episodes=3)
    ours = [episode_of(env, champion, seed)[0] for seed in (7, None, None)]
    assert ours == list(sexp_rgp.run(champion, seed=7, episodes=3).returns)


def test_bare_resets_go_through_lifetimes_that_the_first_seed_decides():
    env = sexp_rgp.make_env(PLANTS / "crossed.world", episodes=3, max_steps=1)
    runs = [[episode_of(env, lambda _: 0, s)[0] for s in [5] + [None] * 35] for _ in range(2)]
    lifetimes = {tuple(runs[0][first : first + 3]) for first in range(0, 36, 3)}
    assert lifetimes == {(1, 1, 1), (-1, -1, -1)}
    assert runs[0] == runs[1]


def test_running_out_of_steps_truncates_and_being_done_terminates():
    assert episode_of(sexp_rgp.make_env("cartpole", max_steps=3), lambda _: 0) == (3, False, True)
    assert episode_of(sexp_rgp.make_env("cartpole"), lambda _: 0)[1:] == (True, False)


def test_it_serves_in_a_vector_of_environments():
    envs = gymnasium.vector.SyncVectorEnv([lambda: sexp_rgp.make_env("small-maze")] * 2)
    observations, _ = envs.reset(seed=1)
    assert tuple(observations[0]) in open_world("small-maze").starts()
    assert envs.step(np.array([0, 2]))[0].shape == (2, 2)


@pytest.mark.parametrize(
    ("name", "action"),
    [("small-maze", 4), ("cartpole", 0.5), ("pendulum", [np.nan]), ("pendulum", [1, 2])],
)
def test_a_wrong_action_is_refused(name, action):
    env = sexp_rgp.make_env(name)
    env.reset()
    with pytest.raises(sexp_rgp.RgpError, match="is not in"):
        env.step(action)
