"""A program in its world, as a Python callable."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import is_same_file, write_source
from sexp_rgp.syntax.forms import size

if TYPE_CHECKING:
    from rich.console import RenderableType

    from sexp_rgp.agent.phenotype import Phenotype
    from sexp_rgp.worlds.world import State, World


class Controller:
    """A program. Call it on an observation to get the action that `env.step` takes."""

    def __init__(
        self, program: Program, world: World | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.program = program
        self.notes = tuple(notes)  # what `simplify` has to say about it
        self._world = world

    @property
    def world(self) -> World | None:
        """The one that it was given, or else that of its `in-world` form."""
        self._world = self._world or self.program.open_world()
        return self._world

    @property
    def text(self) -> str:
        return self.program.text()

    @property
    def nodes(self) -> int:
        return size(self.program.controller)

    def save(self, path: str | Path) -> None:
        """Write a .sexp file that runs from anywhere. Its own file gets only what has changed."""
        program, path = self.program, Path(path)
        own = program.folder / Path(program.source.name).name
        is_own = program.source.stored is not None and is_same_file(path, own)
        if not is_own and self.world:
            program = program.with_world(self.world)
        write_source(path, program.file_source())

    def open_world(self, name: str | None, changes: Mapping[str, Any] | None) -> World | None:
        """The world of this name, or else its own if it has one, with changed settings."""
        if name is not None or self._world is None:
            return self.program.open_world(name, changes)
        from sexp_rgp.worlds.catalog import with_settings

        return with_settings(self._world, changes) if changes else self._world

    def program_in(self, world: World | None) -> Program:
        """Its program. A formula, as `rgp import` gives one, is made to act in the world."""
        from sexp_rgp.trees.importing.fitting import as_controller

        return as_controller(self.program, world)

    def moved(self, name: str | None, changes: Mapping[str, Any]) -> Controller:
        """The same program, with an `in-world` form that says what `open_world` was told."""
        if name is None and not changes:
            return self
        from sexp_rgp.agent.in_world import Naming, lifetime_settings, world_name_in

        world = self.open_world(name, changes) or self.require_world()
        if name is None and world_name_in(self.program.in_world) == world.name:
            naming = Naming(None, lifetime_settings(world, changes))
            return Controller(self.program.with_naming(naming), world)
        return Controller(self.program_in(world).with_world(world), world)

    def require_world(self) -> World:
        if self.world is None:
            advice = 'name one, as in load(path, "cartpole"), or give it an in-world form'
            raise RgpError(f"this controller has no world; {advice}", self.program.span)
        return self.world

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        world = self.require_world()
        action = self._policy.act(_state_from(observation, world))
        return world.raw_action(world.legal_action(action, action_mask))

    def reset(self) -> None:
        """Clear its memory. Call this as each episode starts."""
        self._policy.begin_episode()

    act = __call__

    def __str__(self) -> str:
        return self.text.rstrip()

    __repr__ = __str__

    def _code_view(self) -> RenderableType:
        from sexp_rgp.views.terminal.console import code_view

        return code_view(self.text + "".join(f"\n; {note}" for note in self.notes))

    def _repr_html_(self) -> str:
        from sexp_rgp.views.terminal.console import as_html

        return as_html(self._code_view())

    def _repr_latex_(self) -> str | None:
        from sexp_rgp.views.notebooks import latex_of

        try:
            return latex_of(self.program, self.world)
        except RgpError:  # it needs the interpreter, or its world is not to be had here
            return None

    def _ipython_display_(self) -> None:
        from sexp_rgp.views.notebooks import display

        display(self._code_view(), self._repr_latex_())

    @cached_property
    def _policy(self) -> Phenotype:
        """A policy hears of no rewards, so its choices are learned first, as for an export."""
        from sexp_rgp.agent.phenotype import Phenotype
        from sexp_rgp.trees.export.freezing import freeze

        world = self.require_world()
        phenotype = Phenotype(self.program, world)
        if any(len(choice.options) > 1 for choice in phenotype.choices):
            wired = freeze(self.program, world, seed=0)
            if wired.is_clear_loss:
                raise RgpError(
                    f"with its choices fixed, this controller clearly does worse ({wired.after},"
                    f" against {max(wired.before, wired.at_last)}); load it with more `episodes`"
                    " to learn from, or call `run(controller).learned`"
                )
            phenotype = Phenotype(wired.program, world)
        luck = random.Random(0)  # for `randmove`, which asks with a count of actions
        phenotype.learner.script = lambda ask: luck.randrange(ask) if isinstance(ask, int) else 0
        return phenotype


def programs_in(
    named: Sequence[tuple[str, Controller]], worlds: Sequence[World | None]
) -> list[tuple[str, Program]]:
    """One with no world of its own takes the first that another has."""
    shared = next(filter(None, worlds), None)
    pairs = zip(named, worlds, strict=True)
    return [(name, one.program_in(world or shared)) for (name, one), world in pairs]


def _state_from(observation: Any, world: World) -> State:
    import numpy as np

    paths, names = world.paths, [variable.name for variable in world.observations]
    try:
        numbers = [float(reduce(getitem, path, observation)) for path in paths]
        fits = isinstance(observation, Mapping) or paths[0] == ()
        fits = fits or len(observation) == len({path[0] for path in paths})
    except (LookupError, TypeError, ValueError):
        fits = False
    if not fits or not all(map(math.isfinite, numbers)):
        shown = names if len(names) <= 12 else [*names[:12], "..."]
        wanted = f"a finite number for each of {', '.join(shown)}"
        raise RgpError(f"an observation of {world.name} has {wanted}; got {observation!r:.100}")
    if world.unravel:
        if numbers[0] - world.first_state not in range(world.state_count):
            raise RgpError(f"{observation!r} is not among the states of {world.name}")
        return tuple(world.unravelled(int(numbers[0]) - world.first_state))
    return world.state_of(np.array(numbers))
