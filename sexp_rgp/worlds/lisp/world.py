"""A world from its `defworld`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from sexp_rgp.syntax.forms import Form, symbol
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.keywords import read_settings
from sexp_rgp.worlds.lisp import definition as names
from sexp_rgp.worlds.lisp.model import Model
from sexp_rgp.worlds.lisp.simulator import LispSimulator
from sexp_rgp.worlds.world import World


class LispWorld(World):
    """`changes` gives new values to some of the file's globals."""

    def __init__(self, source: Source, changes: Mapping[str, float] | None = None) -> None:
        self.source, self.changes = source, tuple((changes or {}).items())
        model = self.model
        if clause := model.definition.clauses.get(":settings"):
            example = names.CLAUSES[":settings"]
            self.defaults, self.default_places = read_settings(clause, clause.cdr, example)
        self.observations, self.controls = model.observations, model.controls
        self.actions = tuple(entry.name for entry in model.definition.actions)
        self.action_shape = (len(self.controls),) if self.controls else ()
        self.action_dtype = "float64" if self.controls else "int64"
        own = (*model.definition.state, *model.definition.lifetime)
        # An observation may be a variable under its own name, only with bounds.
        seen = {
            name
            for name, forms, _ in model.definition.observations
            if not forms or forms[0] is symbol(name)
        }
        self._hidden = [entry.name for entry in own if entry.name not in seen]

    @property
    def model(self) -> Model:
        return _model(self.source, self.changes)

    def simulator(self) -> LispSimulator:
        return LispSimulator(self.model)

    def hidden_state(self, simulator: LispSimulator) -> dict[str, Form]:
        return {name: simulator.values[name] for name in self._hidden}

    def moving_parts(self, simulator: LispSimulator) -> Sequence[object]:
        return simulator.values, simulator.held, simulator.stream

    def full_state(self, simulator: LispSimulator) -> dict[str, Form]:
        own = (*self.model.definition.state, *self.model.definition.lifetime)
        return {entry.name: simulator.values[entry.name] for entry in own}

    def set_state(self, simulator: LispSimulator, values: Mapping[str, Form]) -> None:
        simulator.set_state(values)

    def constant(self, name: str) -> float:
        return float(self.model.lisp.variable(symbol(name)).value)


@lru_cache(maxsize=32)
def _model(source: Source, changes: tuple[tuple[str, float], ...]) -> Model:
    return Model(source, dict(changes))
