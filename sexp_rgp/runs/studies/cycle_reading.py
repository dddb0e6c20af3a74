"""From the TOML file of a study of Burton's methods to its cases, one for each figure."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from sexp_rgp.runs.cycling import new_cycle
from sexp_rgp.runs.cycling import read_plan as read_plan
from sexp_rgp.runs.studies.design import MAX_RUNS, Arm, Case, Overrides, check_arms, file_name
from sexp_rgp.settings import plain_name
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.tables import place_of, read_table
from sexp_rgp.worlds.catalog import open_world


class Figure(msgspec.Struct, forbid_unknown_fields=True):
    # By label: a `method`, and any settings.
    curves: Annotated[dict[str, dict[str, Any]], Meta(min_length=1)]
    about: str = ""
    paper: bool = False


class StudyFile(msgspec.Struct, forbid_unknown_fields=True):
    command: str
    world: str
    figures: Annotated[dict[str, Figure], Meta(min_length=1)]
    about: str = ""
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)] = 5


def read_cases(source: Source, overrides: Overrides) -> list[Case]:
    try:
        file = msgspec.convert(read_table(source), StudyFile)
    except msgspec.ValidationError as error:
        raise RgpError(f"this is not a study of the cycle: {error}", Span(source, 0, 1)) from None
    check_arms(sum(len(figure.curves) for figure in file.figures.values()))
    cases = []
    for name, figure in file.figures.items():
        arms = tuple(_arm(label, figure, file, source, overrides) for label in figure.curves)
        runs = overrides.runs or file.runs
        cases.append(Case(file_name([name]) or "figure", figure.about, runs, False, arms))
    return cases


def _arm(label: str, figure: Figure, file: StudyFile, source: Source, overrides: Overrides) -> Arm:
    changes = {plain_name(key): value for key, value in figure.curves[label].items()}
    method, place = str(changes.pop("method", "hybrid")), place_of(label, source)
    given = {plain_name(key): value for key, value in overrides.settings.items()}
    world = open_world(
        file.world,
        changes | given,
        folder=Path(source.name).parent,
        places=dict.fromkeys(changes.keys() - given.keys(), place),
        span=place_of("world", source),
    )
    try:
        return Arm(label, new_cycle(world, method, 0, figure.paper, changes | given).to_table())
    except RgpError as error:
        error.span = error.span or place
        raise
