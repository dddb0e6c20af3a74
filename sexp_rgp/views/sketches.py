"""Line drawings of the bundled worlds, for a terminal's dots or a film's frames."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sexp_rgp.worlds.world import State, World

if TYPE_CHECKING:
    from PIL.Image import Image

Point = tuple[float, float]
SCENERY, BODY, LIMB, TARGET = "#999999", "#0072b2", "#e69f00", "#009e73"


class Stroke(NamedTuple):
    """A line with round ends, so that one point makes a disc."""

    points: Sequence[Point]
    colour: str
    width: float = 0.0  # in the world's units; 0 is a hairline


class Sketch(NamedTuple):
    centre: Point
    size: Point  # the least width and height to show
    strokes: list[Stroke]


def paint(sketch: Sketch, image: "Image", hairline: int = 1) -> None:
    from PIL import ImageDraw

    pen = ImageDraw.Draw(image)
    scale = min(image.width / sketch.size[0], image.height / sketch.size[1])
    left = sketch.centre[0] - image.width / scale / 2
    top = sketch.centre[1] + image.height / scale / 2
    for points, colour, width in sketch.strokes:
        pixels = [((x - left) * scale, (top - y) * scale) for x, y in points]
        thickness = max(hairline, round(width * scale))
        pen.line(pixels, colour, thickness, joint="curve")
        radius = (thickness - 1) / 2
        for x, y in pixels[:1] + pixels[-1:] if width else ():
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)


def _cartpole(world: World, state: State) -> Sketch:
    position, angle = state[0], state[len(state) // 2]  # with or without their velocities
    length, end = 2 * world.constant("*half-pole*"), world.constant("*max-pos*")
    tip = position + length * math.sin(angle), length * math.cos(angle)
    strokes = [
        Stroke([(-end, 0), (-end, -0.2), (end, -0.2), (end, 0)], SCENERY),
        Stroke([(position - 0.2, -0.05), (position + 0.2, -0.05)], BODY, 0.25),
        Stroke([(position, 0), tip], LIMB, 0.07),
    ]
    return Sketch((0, length / 2 - 0.1), (2 * end + 0.6, length + 0.5), strokes)


def _mountain_car(world: World, state: State) -> Sketch:
    def on_hill(position: float, above: float = 0.0) -> Point:
        return position, 0.3 * math.sin(3 * position) + above

    (_, start, end, _), flag = world.observations[0], world.constant("*flag*")
    pennant = [on_hill(flag, 0.18), (flag + 0.08, on_hill(flag, 0.15)[1]), on_hill(flag, 0.12)]
    strokes = [
        Stroke([on_hill(start + (end - start) * step / 60) for step in range(61)], SCENERY),
        Stroke([on_hill(flag), *pennant], TARGET),
        Stroke([on_hill(state[0] - 0.03, 0.05), on_hill(state[0] + 0.03, 0.05)], BODY, 0.08),
    ]
    return Sketch((-0.3, 0.1), (2.0, 0.9), strokes)


def _acrobot(world: World, state: State) -> Sketch:
    cos_1, sin_1, cos_2, sin_2, *_ = state
    elbow = sin_1, -cos_1
    tip = sin_1 + sin_1 * cos_2 + cos_1 * sin_2, -cos_1 - cos_1 * cos_2 + sin_1 * sin_2
    strokes = [
        Stroke([(x, world.constant("*goal-height*")) for x in (-2.2, 2.2)], TARGET),
        Stroke([(0, 0), elbow], BODY, 0.16),
        Stroke([elbow, tip], LIMB, 0.16),
    ]
    return Sketch((0, 0), (4.4, 4.4), strokes)


def _pendulum(world: World, state: State) -> Sketch:
    cos, sin, *_ = state
    strokes = [
        Stroke([(0, 1.1), (0, 1.25)], TARGET),
        Stroke([(0, 0), (-sin, cos)], LIMB, 0.12),
        Stroke([(0, 0)], BODY, 0.2),
    ]
    return Sketch((0, 0), (2.6, 2.6), strokes)


def _pursuit(world: World, state: State) -> Sketch:
    """As the pursuer sees it: heading up the page, between its two turning circles."""
    ahead, left, distance = state
    radius = 1 / (world.constant("*turn*") or math.inf)
    turns = [math.tau * step / 40 for step in range(41)]
    circles = [
        [(side * radius * (1 - math.cos(turn)), radius * math.sin(turn)) for turn in turns]
        for side in (-1, 1)
    ]
    strokes = [
        *(Stroke(circle, SCENERY) for circle in circles),
        Stroke([(-0.7, -0.8), (0, 0.8), (0.7, -0.8)], BODY, 0.5),
        Stroke([(-left, ahead)], LIMB, 1.4),
    ]
    side = 2.2 * max(distance, 12)
    return Sketch((0, 0), (side, side), strokes)


def _quadrotor(world: World, state: State) -> Sketch:
    x, y, tilt, *_ = state
    cos, sin, edge = math.cos(tilt), math.sin(tilt), world.constant("*range*")

    def on_body(along: float, above: float) -> Point:
        return x + along * cos - above * sin, y + along * sin + above * cos

    strokes = [
        Stroke([(-0.2, 0), (0.2, 0)], TARGET),
        Stroke([(0, -0.2), (0, 0.2)], TARGET),
        Stroke([on_body(-0.3, 0), on_body(0.3, 0)], BODY, 0.08),
        *(
            Stroke([on_body(at - 0.12, 0.1), on_body(at + 0.12, 0.1)], LIMB, 0.04)
            for at in (-0.3, 0.3)
        ),
    ]
    return Sketch((0, 0), (2 * edge, 2 * edge), strokes)


# By `World.drawing`.
SKETCHES: dict[str, Callable[[World, State], Sketch]] = {
    "cartpole": _cartpole,
    "mountain-car": _mountain_car,
    "acrobot": _acrobot,
    "pendulum": _pendulum,
    "pursuit": _pursuit,
    "quadrotor": _quadrotor,
}
