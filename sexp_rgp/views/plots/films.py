"""An episode as a GIF. It is lived again from its seed, since few worlds can be copied."""

import io
import os
from collections.abc import Callable
from contextlib import closing
from typing import cast

import numpy as np
from PIL import Image, ImageDraw

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.plots.drawing import default_style, saved
from sexp_rgp.views.rollouts import Rollout, action_name, replay
from sexp_rgp.views.sketches import BODY, LIMB, SKETCHES, Sketch, Stroke, paint
from sexp_rgp.views.terminal.maps import cell_of
from sexp_rgp.worlds.grids import Grid
from sexp_rgp.worlds.gym.simulator import ENV_FAILURES, account_of
from sexp_rgp.worlds.gym.world import GymWorld
from sexp_rgp.worlds.world import Simulator

MOST_FRAMES = 300  # a longer episode skips steps
SIDE, CAPTION_HEIGHT, SMOOTHING = 480, 24, 2
# In milliseconds. Viewers slow down any frame that is shorter than the shortest here.
SHORTEST_FRAME, LAST_FRAME, SKETCH_STEP, MAP_STEP = 20, 1200, 50, 250

Camera = Callable[[int], Image.Image]  # a picture of the simulator, which is at this step


def film(rollout: Rollout) -> bytes:
    world = rollout.world
    simulator: Simulator
    if world.is_external:
        simulator, camera, step_time = _gym_camera(cast(GymWorld, world))
    elif grid := world.grid:
        simulator, step_time = world.simulator(), MAP_STEP
        camera = _map_camera(rollout, grid, simulator)
    elif world.drawing in SKETCHES:
        simulator, step_time = world.simulator(), SKETCH_STEP
        camera = _sketch_camera(rollout)
    else:
        raise RgpError(f"{world.name} has no drawing to film; a .png or .svg shows its policy")
    steps = len(rollout.actions)
    stride = -(-steps // MOST_FRAMES)
    try:
        first, *rest = (
            _captioned(camera(step), rollout, step)
            for step in replay(rollout, simulator)
            if step % stride == 0 or step == steps
        )
    finally:
        world.close(simulator)
    times = [max(SHORTEST_FRAME, min(step_time * stride, MAP_STEP))] * len(rest) + [LAST_FRAME]
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    return content.getvalue()


def _gym_camera(world: GymWorld) -> tuple[Simulator, Camera, int]:
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(driver, "dummy")  # pygame must not look for a screen
    with closing(world.simulator()) as plain:
        metadata = plain.env.metadata
    if "rgb_array" not in metadata.get("render_modes", ()):
        cause = f'{world.base} has no "rgb_array" among its render_modes'
        raise RgpError(f"{cause}, so it cannot be filmed; a .png or .svg shows its policy")
    simulator = world.simulator(render_mode="rgb_array")

    def camera(_step: int) -> Image.Image:
        try:
            image = Image.fromarray(np.asarray(simulator.env.render(), np.uint8)).convert("RGB")
        except ENV_FAILURES as error:
            raise RgpError(f"{world.base} failed in render: {account_of(error)}") from error
        if (zoom := SIDE // max(image.size)) > 1:
            return image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
        image.thumbnail((2 * SIDE, 2 * SIDE))
        return image

    return simulator, camera, round(1000 / (metadata.get("render_fps") or 20))


def _sketch_camera(rollout: Rollout) -> Camera:
    def camera(step: int) -> Image.Image:
        sketch = SKETCHES[rollout.world.drawing](rollout.world, rollout.states[step])
        return _painted(sketch, Image.new("RGB", _pixels(*sketch.size), "white"))

    return camera


def _map_camera(rollout: Rollout, grid: Grid, simulator: Simulator) -> Camera:
    width, height = _pixels(grid.width, grid.height)
    with default_style():
        from matplotlib.figure import Figure

        from sexp_rgp.views.plots.maps import FILLS, draw_map

        figure = Figure((width / 256, height / 256), dpi=256)
        draw_map(figure.add_axes((0, 0, 1, 1)), grid)
        scenery = Image.open(io.BytesIO(saved(figure))).convert("RGB")
    route = list(map(cell_of, rollout.states))
    centre = (grid.width - 1) / 2, (grid.height - 1) / 2

    def camera(step: int) -> Image.Image:
        strokes = [
            Stroke([(x - 0.3, y - slope), (x + 0.3, y + slope)], FILLS["#"], 0.1)
            for x, y in rollout.world.shut_doors(simulator)
            for slope in (-0.3, 0.3)
        ]
        strokes += [Stroke(route[: step + 1], LIMB, 0.12), Stroke([route[step]], BODY, 0.55)]
        return _painted(Sketch(centre, (grid.width, grid.height), strokes), scenery.copy())

    return camera


def _pixels(width: float, height: float) -> tuple[int, int]:
    scale = SIDE * SMOOTHING / max(width, height)
    return max(SMOOTHING, round(width * scale)), max(SMOOTHING, round(height * scale))


def _painted(sketch: Sketch, scenery: Image.Image) -> Image.Image:
    paint(sketch, scenery, hairline=2 * SMOOTHING)
    return scenery.reduce(SMOOTHING)


def _captioned(image: Image.Image, rollout: Rollout, step: int) -> Image.Image:
    frame = Image.new("RGB", (max(image.width, SIDE // 2), image.height + CAPTION_HEIGHT), "white")
    frame.paste(image)
    if step < len(rollout.actions):
        caption = f"step {step}: {action_name(rollout.world, rollout.actions[step])}"
    else:
        caption = f"step {step}: return {rollout.episode.total:.6g}"
    ImageDraw.Draw(frame).text((6, image.height + 4), caption, "black", font_size=14)
    return frame.quantize(method=Image.Quantize.FASTOCTREE)
