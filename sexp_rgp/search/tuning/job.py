"""Everything that decides the result of `rgp tune`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from sexp_rgp.agent.binding import check_names
from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.search.catalog import TUNE, check_settings
from sexp_rgp.search.job import SavedWorld, check_lifetime
from sexp_rgp.search.tuning.parameters import Parameter, parameters_of
from sexp_rgp.settings import MAX_SEED
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import stored_source
from sexp_rgp.worlds.catalog import world_from_table, world_to_table
from sexp_rgp.worlds.world import World


class TuningJob(NamedTuple):
    program: Program
    world: World
    seed: int
    only: tuple[str, ...]
    parameters: list[Parameter]

    def to_table(self) -> dict[str, Any]:
        source = self.program.file_source()
        return {
            "seed": self.seed,
            "world": world_to_table(self.world),
            "program": source.text if source.stored is None else source.stored,
            "only": list(self.only),
        }


def new_tuning_job(
    program: Program, world: World, seed: int, only: Sequence[str] = (), given: Iterable[str] = ()
) -> TuningJob:
    """Each of `only` may be several names, with commas between them."""
    check_settings(given, [TUNE])
    check_names(world)
    check_lifetime(world)
    names = tuple(dict.fromkeys(" ".join(only).replace(",", " ").lower().split()))
    if only and not names:
        raise RgpError("`only` takes the names of some of the program's definitions")
    return TuningJob(program, world, seed, names, parameters_of(program, world, names))


class _SavedJob(msgspec.Struct, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)]
    world: SavedWorld
    program: str
    only: list[str]


def tuning_job_from_table(table: dict[str, Any], named: Sequence[str] = ()) -> TuningJob:
    """A world that imports a module must be among those that the user `named`."""
    try:
        saved = msgspec.convert(table, _SavedJob)
    except msgspec.ValidationError as error:
        raise RgpError(f"the saved job is damaged: {error}") from None
    program = parse_program(stored_source("<program>", saved.program), Path())
    world = world_from_table(table["world"], named=named)
    return new_tuning_job(program, world, saved.seed, saved.only)
