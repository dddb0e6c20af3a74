"""A `defworld` at the prompt, which follows the prompt's definitions as they change.

As with a controller, what runs is a text that stands alone, and `save` writes that very text.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sexp_rgp.repl.debugger.composing import Definitions, with_definitions
from sexp_rgp.syntax.forms import defined_name, symbol
from sexp_rgp.syntax.reader import read
from sexp_rgp.syntax.source import Source

if TYPE_CHECKING:
    from sexp_rgp.worlds.world import World

NAME = "<world>"


class DefinedWorld:
    """`text` is the `defworld` form's. `current` is the world that the prompt is in."""

    def __init__(self, text: str, definitions: Definitions, current: World | None) -> None:
        self.name = f"{defined_name(read(text)) or ''}.world"
        self._text, self._definitions = text, definitions
        self._place = _place_of(current)
        self._compose()

    def is_outdated(self, current: World | None) -> bool:
        """Whether a definition has changed, while the prompt has not gone to another world."""
        return _place_of(current) == self._place and self._meanings() != self._composed_from

    def open(self, current: World | None, changes: dict[str, Any]) -> tuple[World, dict[str, Any]]:
        """The world as it now reads, and the changes to its settings that it keeps."""
        from sexp_rgp.worlds.catalog import open_world

        self._compose()
        if (
            current is not None
            and current.model
            and current.model.definition.name + ".world" == self.name
        ):
            changes = _changes_to_keep(current, open_world(self.name, map=self._source))
        world = open_world(self.name, changes, map=self._source, trusted=False)
        self._place = _place_of(world)
        return world, changes

    def _compose(self) -> None:
        text, self._names = with_definitions(Source(NAME, self._text), self._definitions)
        self._source, self._composed_from = Source(NAME, text + "\n"), self._meanings()

    def _meanings(self) -> list[object]:
        definitions = self._definitions
        return [
            (definitions.of(each), definitions.variables.assigned(each)) for each in self._names
        ]


def _place_of(world: World | None) -> object:
    """What stays the same when only a world's settings change."""
    return world and (world.base, world.map)


def _changes_to_keep(old: World, new: World) -> dict[str, Any]:
    """The settings that the user gave the old world, but for globals that they have redefined."""
    from sexp_rgp.settings import as_table
    from sexp_rgp.worlds.catalog import open_world

    plain = open_world(old.base, map=old.map, folder=old.folder)
    usual = as_table(plain.settings)
    kept = {key: value for key, value in as_table(old.settings).items() if value != usual[key]}
    for name in list(kept.get("globals", ())):
        before, after = (each.model.lisp.variable(symbol(name)).value for each in (plain, new))
        if before != after:
            del kept["globals"][name]
    return kept
