"""A `.sexp` file: definitions, an optional `in-world` or `defworld`, and last the controller."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sexp_rgp.agent.own_world import controller_forms
from sexp_rgp.syntax.capitals import with_capitals
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.syntax.fmt import read_lisp
from sexp_rgp.syntax.forms import Form, operator_of
from sexp_rgp.syntax.printer import pretty
from sexp_rgp.syntax.source import Source, Span, spliced
from sexp_rgp.worlds import LISP_WORLD_SUFFIX, is_world_file

if TYPE_CHECKING:
    from sexp_rgp.agent.in_world import Naming
    from sexp_rgp.worlds.world import World


@dataclass(frozen=True, eq=False)
class Program:
    """Forms together with the text that they were read from, so that edits keep comments."""

    source: Source
    located_definitions: tuple[tuple[Form, Span], ...]
    in_world: Form  # that form, or else a `defworld`
    controller: Form
    span: Span  # the controller's
    folder: Path  # what paths in the program are relative to
    wrapper: Span | None = None  # the `defcontroller` form, if the controller stands in one

    @staticmethod
    def of(controller: Form, definitions: Iterable[Form] = (), name: str = "<program>") -> Program:
        text = "\n\n".join(pretty(form) for form in (*definitions, controller))
        return parse_program(Source(name, text + "\n"), Path())

    @property
    def definitions(self) -> tuple[Form, ...]:
        return tuple(form for form, _ in self.located_definitions)

    @property
    def outer_span(self) -> Span:
        """The controller's place, with any `defcontroller` around it."""
        return self.wrapper or self.span

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels as text, since a pickled symbol would not be the interned one."""
        return parse_program, (self.source, self.folder)

    def text(self) -> str:
        return self.source.text.rstrip() + "\n"

    def file_source(self) -> Source:
        """What to save. A text that came from a file goes on ending as it did."""
        is_new = self.source.stored is None
        return self.source._replace(text=self.text()) if is_new else self.source

    def unshared(self) -> Program:
        """This program, with quoted constants of its own: running it may change them."""
        has_constants = any(mark in self.source.text.lower() for mark in ("'", "`", "#(", "quote"))
        return parse_program(self.source, self.folder) if has_constants else self

    def with_text(self, text: str) -> Program:
        """The program that this one becomes, which is still of the same file."""
        return parse_program(self.source._replace(text=text), self.folder)

    def with_world(self, world: World) -> Program:
        """This program with an `in-world` form that needs no other file."""
        from sexp_rgp.agent.in_world import standalone_naming

        return self.with_naming(standalone_naming(world, self.in_world))

    def with_naming(self, naming: Naming) -> Program:
        """This program with as little changed as makes its `in-world` form say that."""
        from sexp_rgp.agent.in_world import in_world_text

        new = in_world_text(naming, self.in_world)
        if self.in_world is not None:
            start, end = self.in_world.span.start, self.in_world.span.end
        else:
            start = end = min(
                [self.outer_span.start, *(s.start for _, s in self.located_definitions)]
            )
            new += "\n\n"
        return self.with_text(spliced(self.source.text, [(start, end, new)]))

    def edited(
        self, edits: Iterable[tuple[Span, Form]], capitals: Mapping[str, str] | None = None
    ) -> Program:
        """This program with a new form in each of these places, which must not overlap."""
        changes = [
            (span.start, span.end, with_capitals(_fitted(form, span), capitals or {}))
            for span, form in edits
        ]
        return self.with_text(spliced(self.source.text, changes))

    def open_world(
        self, name: str | None = None, changes: Mapping[str, Any] | None = None
    ) -> World | None:
        """The world that the user named, or else the program's own, if it has one."""
        if name is None and self.in_world is None:
            return None
        from sexp_rgp.agent.in_world import kept_settings, making_way, world_of_form
        from sexp_rgp.settings import overlaid
        from sexp_rgp.worlds.catalog import open_world

        if name is None:
            world = world_of_form(self.in_world, self.folder, changes or {})
        else:
            kept = {} if self.in_world is None else kept_settings(self.in_world, self.folder, name)
            changes = overlaid(kept, changes) if kept and changes else kept or changes
            world = open_world(name, changes)
        return making_way(world, self.definitions)

    def require_world(
        self, name: str | None = None, changes: Mapping[str, Any] | None = None
    ) -> World:
        world = self.open_world(name, changes)
        if world is None:
            advice = 'name one with --world, or add a form like (in-world "small-maze")'
            raise RgpError(f"this controller has no world; {advice}", self.span)
        return world


def _fitted(form: Form, span: Span) -> str:
    first, _, rest = (text := pretty(form)).partition("\n")
    if not rest or '"' in rest:  # indenting would change a string that spans lines
        return text
    return first + "\n" + textwrap.indent(rest, " " * (span.column - 1))


def parse_program(source: Source, folder: Path | None = None) -> Program:
    return program_of_forms(source, read_lisp(source), folder)


def program_of_forms(
    source: Source, located: list[tuple[Form, Span]], folder: Path | None = None
) -> Program:
    worlds = [form for form, _ in located if operator_of(form) == "in-world"]
    rest = controller_forms([pair for pair in located if operator_of(pair[0]) != "in-world"])
    if len(worlds) > 1:
        raise RgpError("this is a second `in-world`; a program has one world", worlds[1].span)
    if not rest:
        end = len(source.text.rstrip())
        message = "there is no controller here; a program ends with one, such as (pickmove)"
        raise RgpError(message, Span(source, end, end))
    wrapper = None
    if operator_of(last := rest[-1][0]) == "defcontroller" and len(list(last)) == 2:
        wrapper = last.span
        rest[-1] = last.cdr.car, last.cdr.car_span  # as it is typed at the prompt
    folder = (folder or Path(source.name).parent).absolute()
    worlds += [form for form, _ in located if operator_of(form) == "defworld"]
    in_world = worlds[0] if worlds else None
    return Program(source, tuple(rest[:-1]), in_world, *rest[-1], folder, wrapper)


def bundled_programs() -> dict[str, Path]:
    return bundled("controllers", ".sexp")


def program_path(name: str | Path) -> Path:
    """A file, the champion in a run folder, or a bundled controller, in that order."""
    path = Path(name)
    if path.is_dir():
        if not (path / "best.sexp").exists():
            advice = "name a .sexp file in it, such as one under a study's champions/"
            raise RgpError(f"the folder {name} has no best.sexp; {advice}")
        return _standing_alone(path) or path / "best.sexp"
    if is_world_file(str(path)):
        raise RgpError(f"{name} is a world, not a program; give it as `--world {name}`")
    if path.exists() or str(name) == "-":
        return path
    known = bundled_programs()
    if found := known.get(str(name).lower().removesuffix(".sexp")):
        return found
    nearby = [str(file) for file in path.parent.glob("*.sexp")]
    advice = did_you_mean(f"{str(name).removesuffix('.sexp')}.sexp", nearby)
    advice = advice or did_you_mean(str(name), known)
    raise RgpError(f"there is no file or bundled program `{name}`{advice}")


def _standing_alone(folder: Path) -> Path | None:
    """A tuned `best.sexp` is the user's own text, which may not find its world from there."""
    result = folder / "result.json"
    if result.is_file() and '"start_fitness"' in read_source(result).text:
        return next(folder.glob("front/*-nodes.sexp"), None)
    return None


def lisp_path(name: str) -> Path:
    """A program or a .world file, for a tool that needs only its forms."""
    return Path(name) if name.lower().endswith(LISP_WORLD_SUFFIX) else program_path(name)


def load_program(name: str | Path) -> Program:
    """Read a program. Nothing in it is evaluated."""
    return parse_program(read_source(program_path(name)))
