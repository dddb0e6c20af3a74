"""Steps a second on one core of a whole search through `gym:`, beside the bare environment's.

python benchmarks/gym_rate.py

The bare rate is that of `gymnasium.make(ID)` under the search's own champion, with the actions
worked out beforehand, since a step's cost and the count of resets depend on the policy.
"""

import time

import gymnasium

import sexp_rgp

STEPS = {"CartPole-v1": 1_000_000, "Pendulum-v1": 500_000, "LunarLander-v3": 200_000}
BARE_STEPS = 20_000


def bare_rate(environment_id, policy):
    environment, episodes = gymnasium.make(environment_id), []
    while sum(map(len, episodes)) < BARE_STEPS:
        (observation, _), actions, ends = environment.reset(seed=len(episodes)), [], ()
        while not any(ends):
            actions.append(policy(observation))
            observation, _, *ends, _ = environment.step(actions[-1])
        episodes.append(actions)
    began = time.process_time()
    for seed, actions in enumerate(episodes):
        environment.reset(seed=seed)
        for action in actions:
            environment.step(action)
    return sum(map(len, episodes)) / (time.process_time() - began)


def main():
    for environment_id, steps in STEPS.items():
        found = sexp_rgp.evolve(f"gym:{environment_id}", seed=1, workers=1, max_total_steps=steps)
        ours, bare = found.summary()["steps"] / found.seconds, bare_rate(environment_id, found.best)
        print(f"{environment_id:16}{ours:9,.0f} against {bare:9,.0f} steps/s: {ours / bare:.0%}")


if __name__ == "__main__":
    main()
