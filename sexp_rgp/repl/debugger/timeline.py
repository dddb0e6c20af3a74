"""A lifetime that can go backwards, by restoring a snapshot and replaying the moves since then.

All that the user did by hand is kept, and done again at the same point of each replay.
"""

import io
import math
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

import numpy as np

from sexp_rgp.agent.lifetime import Lifetime, Move
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.recording import Recorder
from sexp_rgp.repl.debugger.pausing import Pausable
from sexp_rgp.repl.debugger.playback import Playback
from sexp_rgp.repl.debugger.snapshots import Snapshot, Snapshots
from sexp_rgp.syntax.forms import Form, Symbol, symbol
from sexp_rgp.syntax.reader import read
from sexp_rgp.worlds.world import Action, State, World

REPLAY_SECONDS = 0.003  # of moves between snapshots
LEAST_WORK_RATIO = 5  # of those moves to the snapshot, for a controller with large tables
MOST_TRAIL = 2000


class Break(BaseException):
    """The controller called `break`, in the expression that was its `count`th."""

    def __init__(self, count: int, message: str) -> None:
        self.count, self.message = count, message


class _Output(io.StringIO):
    """Where the controller prints. With no sink it is muted."""

    sink: Callable[[str], object] | None = None

    def write(self, text: str) -> int:
        if self.sink is not None:
            self.sink(text)
        return len(text)


class Timeline:
    """`position` counts the moves made so far, over all episodes."""

    def __init__(
        self, program: Program, world: World, seed: int, sink: Callable[[str], object]
    ) -> None:
        self.program, self.world, self.seed = program, world, seed
        self._sink, self._output = sink, _Output()
        program = program.unshared()
        self.recorder = Recorder(program.source)
        self.lifetime = Lifetime(
            program,
            world,
            seed,
            watcher=self.recorder,
            output=self._output,
            simulator=Playback(world, seed) if world.is_external else None,
        )
        self.lifetime.phenotype.interpreter.on_break = self._break
        self.lifetime.on_end = self._end_episode
        self.on_end: Callable[[], None] | None = None
        self._ending: dict[str, Form] = {}
        self.recorder.hits.clear()  # of making the definitions
        self.recorder.begin_run()
        self.position = self.length = 0  # the length is the furthest position reached
        self.move: Move | None = None  # the last, unless the world has been changed since
        self.paused: Pausable[Move] | None = None
        # Told the position, when what came after it is replaced.
        self.on_branch: Callable[[int], None] = lambda position: None
        # By position: the move made from there by hand, and the changes made on arriving there.
        self._by_hand: dict[int, Action] = {}
        self._changes: dict[int, list[Callable[[], None]]] = {}
        self._states = array("d")  # where each move began
        self._snapshots = Snapshots(self.lifetime, self.recorder)
        self._until_snapshot = self._between_snapshots = REPLAY_SECONDS
        self._breaks_after = math.inf
        self._is_interrupted = self._is_torn = False

    @property
    def state(self) -> State:
        """Where the last move led, even if it ended its episode."""
        return self.move.next_state if self.move and not self.paused else self.lifetime.state

    @property
    def episode(self) -> int:
        """The index of the episode that `state` belongs to."""
        ongoing = len(self.lifetime.episodes) - 1
        return self.move.episode if self.move and not self.paused else ongoing

    @property
    def trail(self) -> list[State]:
        """The latest states that this episode has left behind."""
        steps = min(self.lifetime.episodes[self.episode].steps, MOST_TRAIL)
        width = len(self.world.observations)
        numbers = self._states[(self.position - steps) * width : self.position * width]
        return list(map(self.world.state_of, np.reshape(numbers, (steps, width))))

    @property
    def hidden_state(self) -> dict[str, Form]:
        """The world's, where the last move led, even if it ended its episode."""
        if self.lifetime.episodes[self.episode].over:
            return self._ending
        return self.world.hidden_state(self.lifetime.simulator)

    @property
    def was_by_hand(self) -> bool:
        return self.move is not None and self.position - 1 in self._by_hand

    @property
    def was_changed_here(self) -> bool:
        return self.position in self._changes

    def locals(self) -> dict[Symbol, Form]:
        """The local variables that the next expression of a paused move can see."""
        names, frame = self.lifetime.phenotype.interpreter.in_view
        return names.values_in(frame) if self.paused else {}

    def advance(self, explain: bool = True) -> None:
        """Make the next move, or finish the one that is paused. A `break` pauses it, and raises."""
        self._breaks_after = self.paused.pauses if self.paused else 0
        try:
            self._advance(explain, muted=False)
        except Break as stop:
            # A move can only be paused in a thread, which would slow all those that never break.
            self._breaks_after = math.inf
            self.recover()
            self.advance_expressions(stop.count, muted=True)
            raise
        finally:
            self._breaks_after = math.inf

    def replay(self, explain: bool = False) -> Move:
        """Make the next move again, in silence."""
        return self._advance(explain, muted=True)

    def advance_expressions(self, count: int, muted: bool = False) -> None:
        """Go on until just before a later expression of this move, or else to its end."""
        with self._changing(muted):
            if self.paused is None:
                self.paused = Pausable(lambda: self._step(explain=True))
                self.recorder.on_enter = self.paused.pause
            if move := self.paused.resume(count):
                self._arrive(move)

    def move_by_hand(self, action: Action) -> None:
        if self.lifetime.over:
            self.reset_episode()
        self._unpause()
        self._forget_future()
        self._by_hand[self.position] = action
        try:
            self.advance()
        except BaseException:
            self._by_hand.pop(self.position, None)
            raise

    def reset_episode(self) -> None:
        """Begin the episode again or, after the last, another. What was learned stays."""

        def reset() -> None:
            if not self.lifetime.over:
                self.lifetime.episodes.pop()
            self.lifetime.begin_episode()
            self._forget_move()

        self._change(reset)

    def set_state(self, values: dict[str, Form]) -> None:
        """Move the world. After the last episode, that begins another."""

        def move() -> None:
            if self.lifetime.over:
                self.lifetime.begin_episode()
            self.world.set_state(self.lifetime.simulator, values)
            self._forget_move()

        self._change(move)

    def evaluate(self, text: str) -> None:
        """Evaluate a form in the controller's Lisp, now and at this point of every replay."""
        self._change(lambda: self.lifetime.phenotype.interpreter.evaluate(read(text)))

    def go_to(self, position: int) -> None:
        """Go to a position, or as near as the lifetime lasts."""
        snapshot = self._snapshots.before(min(position, self.length))
        if self.paused or not snapshot.position <= self.position <= position:
            self._restore(snapshot)
        while self.position < position and not self.lifetime.over:
            self._advance(self.position + 1 == position, muted=self.position < self.length)

    def explain(self) -> None:
        """Have the last move say what it decided and learned, which is too slow to ask of all."""
        lifetime, position = self.lifetime, self.position
        if self.move and not self.paused and not lifetime.explain and lifetime.phenotype.choices:
            self.rewind(position)
            self.go_to(position)

    def rewind(self, position: int) -> None:
        """Go to a little before this position, or to the start: wherever costs no replay."""
        self._restore(self._snapshots.before(position))

    @contextmanager
    def excursion(self) -> Iterator[None]:
        """Come back here after the block, and to the same expression."""
        position, pauses = self.position, self.paused.pauses if self.paused else 0
        try:
            yield
        finally:
            if self._is_torn:
                self.rewind(position)
            self.go_to(position)
            if pauses:
                self.advance_expressions(pauses, muted=True)
            self.explain()

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo whatever the block does to the controller, which meanwhile prints nothing."""
        with self.excursion():
            self._unpause()
            self._output.sink = None
            try:
                yield
            finally:
                self._is_torn = True

    def recover(self) -> None:
        """If a move was cut short, undo the part of it that was made."""
        self._is_interrupted = False
        if self._is_torn:
            position = self.position
            self.rewind(position)
            self.go_to(position)

    def interrupt(self) -> None:
        """Ask for a KeyboardInterrupt, as soon as no move is half made."""
        self._is_interrupted = True

    def heed_interrupt(self) -> None:
        if self._is_interrupted:
            self._is_interrupted = False
            raise KeyboardInterrupt

    def close(self) -> None:
        """Put it aside, with only a few snapshots. It can still be taken up again."""
        self._abandon_move()
        self._snapshots.thin(self.position, 8)

    def release(self) -> None:
        """Close the world's simulator too."""
        self.close()
        self.lifetime.close()

    def _abandon_move(self) -> None:
        if self.paused is not None:
            self._output.sink, self._is_torn = None, True
            self.paused.abandon()
        self.paused = self.recorder.on_enter = None

    def _restore(self, snapshot: Snapshot) -> None:
        self._abandon_move()
        self._output.sink, self._is_torn = None, True
        self._snapshots.restore(snapshot)
        self.position, self._until_snapshot = snapshot.position, self._between_snapshots
        self._forget_move()
        self._repeat_changes()
        self._is_torn = False

    def _forget_move(self) -> None:
        self.move = None
        self.lifetime.look_again()
        self.recorder.begin_run()

    def _advance(self, explain: bool, muted: bool) -> Move:
        with self._changing(muted):
            began = perf_counter()
            move = self.paused.resume(math.inf) if self.paused else self._step(explain)
            assert move is not None
            self._until_snapshot -= perf_counter() - began
            self._arrive(move)
        return move

    def _step(self, explain: bool) -> Move:
        self.recorder.begin_run()
        self.lifetime.explain = explain
        return self.lifetime.step(self._by_hand.get(self.position))

    def _end_episode(self) -> None:
        self._ending = self.world.hidden_state(self.lifetime.simulator)
        if self.on_end:
            self.on_end()

    def _break(self, arguments: list[Form]) -> None:
        recorder, lisp = self.recorder, self.lifetime.phenotype.interpreter
        count = recorder.entered[recorder.stack[-1][1].start] if recorder.stack else 0
        if count > self._breaks_after:
            raise Break(count, lisp.call(symbol("format"), None, *arguments) if arguments else "")

    def _arrive(self, move: Move) -> None:
        self.paused = self.recorder.on_enter = None
        if self.position == self.length:
            self._states.extend(move.state)
            self.length += 1
        self.move, self.position = move, self.position + 1
        if self._until_snapshot < 0:
            self._take_snapshot()
        self._repeat_changes()

    def _take_snapshot(self) -> None:
        if not self._snapshots.has(self.position):
            began = perf_counter()
            self._snapshots.take(self.position)
            work = LEAST_WORK_RATIO * (perf_counter() - began)
            # One that was held up says little of the next.
            self._between_snapshots = max(REPLAY_SECONDS, min(work, 2 * self._between_snapshots))
        self._until_snapshot = self._between_snapshots

    def _repeat_changes(self) -> None:
        for change in self._changes.get(self.position, ()):
            change()

    def _change(self, change: Callable[[], None]) -> None:
        self._unpause()
        with self._changing(muted=True):
            change()
            self._forget_future()
            self._changes.setdefault(self.position, []).append(change)

    def _unpause(self) -> None:
        if self.paused:
            self.go_to(self.position)

    def _forget_future(self) -> None:
        """Get ready for something that did not happen before."""
        if (position := self.position) < self.length:
            self._by_hand = {at: each for at, each in self._by_hand.items() if at < position}
            self._changes = {at: each for at, each in self._changes.items() if at <= position}
            del self._states[position * len(self.world.observations) :]
            self.length = position
            self.on_branch(position)
        self._snapshots.forget_after(position)

    @contextmanager
    def _changing(self, muted: bool) -> Iterator[None]:
        self._output.sink = None if muted else self._sink
        self.heed_interrupt()
        try:
            yield
        except BaseException:
            self._is_torn, self.paused = True, None
            raise
