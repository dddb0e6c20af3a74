"""The debugger's screen: the world beside the program, over what was decided and learned."""

from dataclasses import dataclass, replace

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from sexp_rgp.agent.choices import Decision, Update
from sexp_rgp.repl.debugger.history import History
from sexp_rgp.repl.debugger.panel import Panel
from sexp_rgp.repl.debugger.timeline import Timeline
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.wording import counted, decimals
from sexp_rgp.views.rollouts import ending_of
from sexp_rgp.views.terminal.code import path_lines
from sexp_rgp.views.terminal.code_marks import OMITTED, value_text
from sexp_rgp.views.terminal.console import GAP, Lines, beside, lines_of, width_of
from sexp_rgp.views.terminal.history import action_text
from sexp_rgp.views.terminal.learning import event_lines, number
from sexp_rgp.views.terminal.maps import Cell, MapView, cell_of
from sexp_rgp.views.terminal.scenes import SCENE_WIDTH, scene_view
from sexp_rgp.worlds.world import State

# The input above the screen, and the value, prompt and toolbar below it.
RESERVED_LINES = 4
LEAST_CODE_WIDTH = 36
LEAST_CODE_LINES = 5
LEAST_MAP_WIDTH = 20
NARROW_SKETCH = 22
WIDE, PANEL_SHARE = 150, 0.6  # from this width, the signals stand beside the code
TALLEST_BARS = 4
SHUT = ("#", "bold magenta")


@dataclass
class StepScreen:
    timeline: Timeline
    has_controller: bool = True
    stop_reason: str = ""
    history: History | None = None  # which keeps the watches, and the scales from the last screen
    shows_all: bool = False  # every signal, however many lines that takes

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        timeline, width = self.timeline, options.max_width
        height = options.size.height - RESERVED_LINES
        panel = Panel(self.history or History(timeline))
        heading = _wrapped(console, self._heading(), width)
        explanation = _wrapped(console, self._explanation(width, height), width)
        room = max(height - len(heading) - len(explanation), LEAST_CODE_LINES)
        if self.shows_all:
            room += len(panel) + 1
        lay_out = self._map if timeline.world.grid else self._plant
        yield Lines([*heading, *lay_out(console, panel, width, room), *explanation])

    def _map(self, console: Console, panel: Panel, width: int, room: int) -> list[Text]:
        timeline = self.timeline
        signals = panel.lines(width, len(panel) + 1 if self.shows_all else max(room // 3, 3))
        room = max(room - len(signals), LEAST_CODE_LINES)
        view = scene_view(timeline.world, timeline.state, timeline.trail)
        if isinstance(view, MapView):
            view = replace(view, marks={**view.marks, **self._shut_doors()})
            view = self._fitted(view, console.measure(view).maximum, width, room)
        return self._with_code(lines_of(console, view, width), width, room) + signals

    def _plant(self, console: Console, panel: Panel, width: int, room: int) -> list[Text]:
        view = scene_view(self.timeline.world, self.timeline.state)
        if width >= WIDE:
            sketch, left = lines_of(console, view, SCENE_WIDTH), int(width * PANEL_SHARE)
            sketch = [] if len(sketch) + min(len(panel), room // 2) >= room else sketch
            signals = panel.lines(left, room - len(sketch), TALLEST_BARS)
            return self._with_code(_padded(sketch + signals, left), width, room)
        wanted = len(panel) + 1 if self.shows_all else min(len(panel) + 1, room // 2)
        sketch = _padded(lines_of(console, view, NARROW_SKETCH), NARROW_SKETCH)
        fits = len(sketch) + len(panel) < room and width >= NARROW_SKETCH + GAP + LEAST_CODE_WIDTH
        top = self._with_code(sketch if fits else [], width, room - wanted)
        if fits and any(OMITTED in line.plain for line in top):  # the code matters more
            top = self._with_code([], width, room - wanted)
        return top + panel.lines(width, max(room - len(top), wanted))

    def _shut_doors(self) -> dict[Cell, tuple[str, str]]:
        lifetime = self.timeline.lifetime
        # Once an episode is over, the simulator has gone on to the next.
        if lifetime.episodes[self.timeline.episode].over:
            return {}
        shut = self.timeline.world.shut_doors(lifetime.simulator)
        return {cell: SHUT for cell in shut if cell != self.timeline.state}

    def _fitted(self, view: MapView, map_width: int, width: int, room: int) -> MapView:
        """A map that is too large for the screen is cut down to the agent's surroundings."""
        beside_code = width - LEAST_CODE_WIDTH - GAP
        fits_above_code = map_width < width and view.grid.height < room - LEAST_CODE_LINES
        if not self.has_controller or fits_above_code or beside_code < LEAST_MAP_WIDTH:
            return view.around(cell_of(self.timeline.state), width + 1, room)
        columns = map_width if map_width <= beside_code else min(beside_code, width // 2)
        return view.around(cell_of(self.timeline.state), columns + 1, room)

    def _with_code(self, scene: list[Text], width: int, room: int) -> list[Text]:
        if not self.has_controller:
            return scene
        program, recorder = self.timeline.lifetime.phenotype.program, self.timeline.recorder
        spare = width - width_of(scene) - GAP
        if scene and spare >= LEAST_CODE_WIDTH:
            return beside(scene, path_lines(program, recorder, spare, max(room, len(scene))))
        room = max(room - len(scene), LEAST_CODE_LINES)
        return scene + path_lines(program, recorder, width, room)

    def _heading(self) -> list[Text]:
        timeline, world, move = self.timeline, self.timeline.world, self.timeline.move
        episode = timeline.lifetime.episodes[timeline.episode]
        line = Text(f"step {timeline.position + bool(timeline.paused):,}", "bold")
        place = f", at {world.describe(timeline.state)}" if world.grid else ""
        if timeline.paused:
            line.append(f" is under way{place}", "not bold")
        elif move is None:
            line.append(place, "not bold")
        else:
            line.append(f": {action_text(world, move.action)}")
            if timeline.was_by_hand:
                line.append(" by hand")
            if world.grid:
                line.append(f" from {_place(move.state)} to {_place(move.next_state)}", "not bold")
            line.append(", reward ", "not bold")
            line.append(number(move.reward), "red" if move.reward < 0 else "green")
        progress = (
            f"episode {timeline.episode + 1:,}: {counted(episode.steps, 'move')},"
            f" return {number(world.rounded(episode.total))}"
        )
        if episode.over:
            progress += f", {ending_of(episode, timeline.world)}"
        if timeline.lifetime.over:
            progress += (
                f"; the lifetime is over, with fitness {decimals(timeline.lifetime.fitness)}"
            )
        reason = [Text(self.stop_reason, "bold yellow")] if self.stop_reason else []
        return [line, Text(progress), *reason]

    def _explanation(self, width: int, height: int) -> list[Text]:
        timeline, recorder = self.timeline, self.timeline.recorder
        events, most = events_of(timeline), max(height // 3, 4)
        for credits in reversed(range(most // 2 + 1)):
            if len(lines := event_lines(events, timeline.world.settings, credits)) <= most:
                break
        if len(lines) > most:
            lines = [Text(f"{OMITTED} (why) shows the rest", "dim"), *lines[1 - most :]]
        if timeline.paused:
            if names := timeline.locals():
                pairs = (f"{name} = {value_text(value)}" for name, value in reversed(names.items()))
                local = Text.assemble(("locals: ", "bold"), ", ".join(pairs))
                local.truncate(width, overflow="ellipsis")
                lines.append(local)
            if recorder.latest is not None:
                form, value = recorder.latest
                lines.append(Text(f"{brief(form, 50)} \u2192 {brief(value, 24)}", "cyan"))
            lines.append(Text.assemble(("next: ", "bold"), brief(recorder.stack[-1][0], 70)))
        return lines


def events_of(timeline: Timeline) -> list[Update | Decision]:
    """What was decided and learned in the last move, or so far in one that is under way."""
    if timeline.paused:
        return list(timeline.lifetime.phenotype.learner.events or ())
    return list(timeline.move.events) if timeline.move else []


def _place(state: State) -> str:
    return f"({', '.join(map(number, state))})"


def _padded(lines: list[Text], width: int) -> list[Text]:
    """So that what stands beside them keeps its place from step to step."""
    for line in lines:
        line.truncate(width, overflow="ellipsis", pad=True)
    return lines


def _wrapped(console: Console, lines: list[Text], width: int) -> list[Text]:
    return [part for line in lines for part in line.wrap(console, width)]
