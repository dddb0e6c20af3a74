"""Steps a second on each core of a whole search through `gym:`, beside the bare environment's.

python benchmarks/gym_rate.py

The bare rate is that of `gymnasium.make(ID)` under the search's own champion, with the actions
worked out beforehand, since a step's cost and the count of resets depend on the policy.
"""

import time

import gymnasium

import sexp_rgp

STEPS = {
    "CartPole-v1": 2_000_000,
    "MountainCar-v0": 2_000_000,
    "Pendulum-v1": 2_000_000,
    "LunarLander-v3": 1_000_000,
    "FrozenLake-v1": 1_000_000,
}
BARE_PART = 10  # the bare loop takes a part this small of the search's steps


def bare_rate(environment_id, policy, steps):
    environment, episodes, total = gymnasium.make(environment_id), [], 0
    while total < steps:
        (observation, _), actions, ends = environment.reset(seed=len(episodes)), [], ()
        while not any(ends):
            actions.append(policy(observation))
            observation, _, *ends, _ = environment.step(actions[-1])
        episodes.append(actions)
        total += len(actions)
    began = time.perf_counter()
    for seed, actions in enumerate(episodes):
        environment.reset(seed=seed)
        for action in actions:
            environment.step(action)
    return total / (time.perf_counter() - began)


def main():
    print("| Environment | Bare, steps/s | Kept on one core | Kept on each of two |")
    for environment_id, steps in STEPS.items():
        rates = []
        for workers in (1, 2):
            found = sexp_rgp.evolve(
                f"gym:{environment_id}", seed=1, workers=workers, max_total_steps=steps
            )
            rates.append(found.summary()["steps"] / found.seconds / workers)
        bare = bare_rate(environment_id, found.best, steps // BARE_PART)
        kept = " | ".join(f"{rate / bare:.0%}" for rate in rates)
        print(f"| {environment_id} | {bare:,.0f} | {kept} |", flush=True)


if __name__ == "__main__":
    main()
