"""A lifetime that can go backwards, by being lived again from its seed.

An outside environment cannot be copied, so there are no snapshots. What is kept is all that the
user did by hand, and the outcome of each move, by which a replay is checked.
"""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sexp_rgp.agent.lifetime import Lifetime, Move
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.recording import Recorder
from sexp_rgp.repl.debugger.pausing import Pausable
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.reader import read
from sexp_rgp.worlds.world import Action, State, World

Outcome = tuple[State, Action, float, State]


class Divergence(RgpError):
    """A move came out differently the second time."""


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
        self._sink = sink
        self._output = _Output()
        self._outcomes: list[Outcome] = []
        # By position: the move made from there by hand, and the changes made on arriving there.
        self._by_hand: dict[int, Action] = {}
        self._changes: dict[int, list[Callable[[], None]]] = {}
        self._is_interrupted = False
        self.move: Move | None = None  # the last, unless its episode has been reset
        self.paused: Pausable[Move] | None = None
        self._begin()

    @property
    def length(self) -> int:
        """The furthest position reached."""
        return len(self._outcomes)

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
        """The states that this episode has left behind."""
        steps = self.lifetime.episodes[self.episode].steps
        return [outcome[0] for outcome in self._outcomes[self.position - steps : self.position]]

    @property
    def was_by_hand(self) -> bool:
        return self.move is not None and self.position - 1 in self._by_hand

    def advance(self, explain: bool = True, muted: bool = False) -> None:
        """Make the next move, or finish the one that is paused."""
        with self._changing(muted):
            self._arrive(self.paused.resume(math.inf) if self.paused else self._step(explain))

    def advance_expressions(self, count: int, muted: bool = False) -> None:
        """Go on until just before a later expression of this move, or else to its end."""
        with self._changing(muted):
            if self.paused is None:
                self.paused = Pausable(lambda: self._step(explain=True))
                self.recorder.on_enter = self.paused.pause
            self._arrive(self.paused.resume(count))

    def move_by_hand(self, action: Action) -> None:
        if self.lifetime.over:
            self.reset_episode()
        self._branch()
        self._by_hand[self.position] = action
        self.advance()

    def reset_episode(self) -> None:
        """Begin the episode again or, after the last, another. What was learned stays."""

        def reset() -> None:
            if not self.lifetime.over:
                self.lifetime.episodes.pop()
            self.lifetime.begin_episode()
            self.move = None
            self.recorder.begin_run()

        self._change(reset)

    def evaluate(self, text: str) -> None:
        """Evaluate a form in the controller's Lisp, now and at this point of every replay."""
        self._change(lambda: self.lifetime.phenotype.interpreter.evaluate(read(text)))

    def go_to(self, position: int) -> None:
        """Go to a position, or as near as the lifetime lasts."""
        if position < self.position or self.paused:
            self.release()
            self._begin()
        while self.position < position and not self.lifetime.over:
            self.advance(explain=self.position + 1 == position, muted=self.position < self.length)

    def recover(self) -> None:
        """If a move was cut short, undo the part of it that was made."""
        self._is_interrupted = False
        if self._is_torn:
            position = self.position
            self.release()
            self._begin()
            self.go_to(position)

    def interrupt(self) -> None:
        """Ask for a KeyboardInterrupt, as soon as no move is half made."""
        self._is_interrupted = True

    def heed_interrupt(self) -> None:
        if self._is_interrupted:
            self._is_interrupted = False
            raise KeyboardInterrupt

    def close(self) -> None:
        if self.paused is not None:
            self._output.sink = None
            self.paused.abandon()
            self.paused, self._is_torn = None, True

    def release(self) -> None:
        """Close the world's simulator too. To go on after this takes a replay."""
        self.close()
        self.lifetime.close()
        self._is_torn = True

    def _begin(self) -> None:
        self._is_torn = True
        self._output.sink = None
        program = self.program.unshared()
        self.recorder = Recorder(program.source)
        self.lifetime = Lifetime(
            program, self.world, self.seed, watcher=self.recorder, output=self._output
        )
        self.recorder.hits.clear()  # of making the definitions
        self.recorder.begin_run()
        self.position = 0
        self.move = None
        self._repeat_changes()
        self._is_torn = False

    def _step(self, explain: bool) -> Move:
        self.recorder.begin_run()
        # Explaining is slow, so it is spared for moves that cannot be where the user stops.
        settings = self.world.settings
        may_end = len(self.lifetime.episodes) >= settings.episodes
        self.lifetime.explain = explain or may_end or settings.multiple_episodes == "optional"
        return self.lifetime.step(self._by_hand.get(self.position))

    def _arrive(self, move: Move | None) -> None:
        if move is None:
            return
        self.paused = self.recorder.on_enter = None
        outcome = (move.state, move.action, move.reward, move.next_state)
        before = self._outcomes[self.position] if self.position < self.length else outcome
        self.move, self.position = move, self.position + 1
        if before != outcome:
            self._forget_future()
            self._changes.pop(self.position, None)
            self._outcomes[-1] = outcome
            raise Divergence(
                f"the replay diverged at step {self.position}, so later steps are forgotten;"
                f" this world does not repeat from its seed\n  before: {self._describe(before)}"
                f"\n  now:    {self._describe(outcome)}"
            )
        if self.position > self.length:
            self._outcomes.append(outcome)
        self._repeat_changes()

    def _describe(self, outcome: Outcome) -> str:
        state, action, reward, next_state = outcome
        return f"from {state}, action {action} gave reward {reward!r} and led to {next_state}"

    def _repeat_changes(self) -> None:
        for change in self._changes.get(self.position, ()):
            change()

    def _change(self, change: Callable[[], None]) -> None:
        self._branch()
        with self._changing(muted=True):
            change()
            self._changes.setdefault(self.position, []).append(change)

    def _branch(self) -> None:
        """Get ready for the user to do something that did not happen before."""
        if self.paused:
            self.go_to(self.position)
        self._forget_future()

    def _forget_future(self) -> None:
        for position in range(self.position, self.length + 1):
            self._by_hand.pop(position, None)
            self._changes.pop(position + 1, None)
        del self._outcomes[self.position :]

    @contextmanager
    def _changing(self, muted: bool) -> Iterator[None]:
        self._output.sink = None if muted else self._sink
        self.heed_interrupt()
        try:
            yield
        except BaseException as error:
            self._is_torn = not isinstance(error, Divergence)
            self.paused = None
            raise
