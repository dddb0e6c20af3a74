"""Names for the observations and actions of Gymnasium's own tasks, in Gymnasium's order."""

from typing import NamedTuple


class Names(NamedTuple):
    observations: str
    actions: str  # or controls


def _each(joints: str, *kinds: str) -> str:
    """`hip-angle knee-angle hip-spin knee-spin`, for those two joints and two kinds."""
    return " ".join(f"{joint}-{kind}" for kind in kinds for joint in joints.split())


def _planar_robot(joints: str) -> Names:
    """MuJoCo gives the torso's place and each joint's angle, and then the rates of those."""
    angles, spins = _each(f"torso {joints}", "angle"), _each(f"torso {joints}", "spin")
    return Names(f"height {angles} vel-x vel-z {spins}", _each(joints, "torque"))


_LANDER = "pos-x pos-y vel-x vel-y angle spin left-leg right-leg"
_LAKE = Names("cell", "move-west move-south move-east move-north")
_BIPED = Names(
    "hull-angle hull-spin vel-x vel-y"
    " hip-1-angle hip-1-spin knee-1-angle knee-1-spin foot-1-contact"
    " hip-2-angle hip-2-spin knee-2-angle knee-2-spin foot-2-contact "
    + " ".join(f"lidar-{ray}" for ray in range(10)),
    _each("hip-1 knee-1 hip-2 knee-2", "torque"),
)

KNOWN_NAMES = {
    "BipedalWalker-v3": _BIPED,
    "BipedalWalkerHardcore-v3": _BIPED,
    "Blackjack-v1": Names("player-sum dealer-card usable-ace", "stick hit"),
    "FrozenLake-v1": _LAKE,
    "FrozenLake8x8-v1": _LAKE,
    "HalfCheetah-v5": _planar_robot(
        "back-hip back-knee back-ankle front-hip front-knee front-ankle"
    ),
    "Hopper-v5": _planar_robot("hip knee ankle"),
    "InvertedDoublePendulum-v5": Names(
        "pos sin-1 sin-2 cos-1 cos-2 vel spin-1 spin-2 constraint-force", "force"
    ),
    "LunarLander-v3": Names(_LANDER, "coast fire-left fire-main fire-right"),
    "LunarLanderContinuous-v3": Names(_LANDER, "main-engine side-engines"),
    "Swimmer-v5": Names(
        "head-angle front-angle back-angle vel-x vel-y head-spin front-spin back-spin",
        "front-torque back-torque",
    ),
    "Taxi-v4": Names("obs-0", "move-south move-north move-east move-west pick-up drop-off"),
    "Walker2d-v5": _planar_robot("right-hip right-knee right-ankle left-hip left-knee left-ankle"),
}

# Without Gymnasium, nothing else can say which extra one of its tasks needs.
MUJOCO_TASKS = {
    *("Ant", "HalfCheetah", "Hopper", "Humanoid", "HumanoidStandup", "InvertedDoublePendulum"),
    *("InvertedPendulum", "Pusher", "Reacher", "Swimmer", "Walker2d"),
}
