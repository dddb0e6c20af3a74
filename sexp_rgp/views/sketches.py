"""Line drawings of the compiled worlds, for a terminal's dots or a film's frames."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sexp_rgp.worlds import acrobot, cartpole, mountain_car, pursuit
from sexp_rgp.worlds.world import State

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


def _cartpole(state: State) -> Sketch:
    position, _, angle, _ = state
    length, end = 2 * cartpole.HALF_POLE, cartpole.MAX_POSITION
    tip = position + length * math.sin(angle), length * math.cos(angle)
    strokes = [
        Stroke([(-end, 0), (-end, -0.2), (end, -0.2), (end, 0)], SCENERY),
        Stroke([(position - 0.2, -0.05), (position + 0.2, -0.05)], BODY, 0.25),
        Stroke([(position, 0), tip], LIMB, 0.07),
    ]
    return Sketch((0, 0.4), (5.4, 1.5), strokes)


def _mountain_car(state: State) -> Sketch:
    def on_hill(position: float, above: float = 0.0) -> Point:
        return position, 0.3 * math.sin(3 * position) + above

    start, end, flag = mountain_car.LEFT_END, mountain_car.RIGHT_END, mountain_car.FLAG
    strokes = [
        Stroke([on_hill(start + (end - start) * step / 60) for step in range(61)], SCENERY),
        Stroke([on_hill(flag), on_hill(flag, 0.18), (flag + 0.08, 0.45), (flag, 0.42)], TARGET),
        Stroke([on_hill(state[0] - 0.03, 0.05), on_hill(state[0] + 0.03, 0.05)], BODY, 0.08),
    ]
    return Sketch((-0.3, 0.1), (2.0, 0.9), strokes)


def _acrobot(state: State) -> Sketch:
    cos_1, sin_1, cos_2, sin_2, *_ = state
    elbow = sin_1, -cos_1
    tip = sin_1 + sin_1 * cos_2 + cos_1 * sin_2, -cos_1 - cos_1 * cos_2 + sin_1 * sin_2
    strokes = [
        Stroke([(-2.2, acrobot.GOAL_HEIGHT), (2.2, acrobot.GOAL_HEIGHT)], TARGET),
        Stroke([(0, 0), elbow], BODY, 0.16),
        Stroke([elbow, tip], LIMB, 0.16),
    ]
    return Sketch((0, 0), (4.4, 4.4), strokes)


def _pursuit(state: State) -> Sketch:
    """As the pursuer sees it: heading up the page, between its two turning circles."""
    ahead, left, distance = state
    radius, turns = pursuit.TURNING_RADIUS, [math.tau * step / 40 for step in range(41)]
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


# By `World.drawing`.
SKETCHES: dict[str, Callable[[State], Sketch]] = {
    "cartpole": _cartpole,
    "mountain-car": _mountain_car,
    "acrobot": _acrobot,
    "pursuit": _pursuit,
}
