"""From the text that a tool printed to a program."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from sexp_rgp.agent.program import parse_program
from sexp_rgp.operators import Type
from sexp_rgp.syntax.capitals import with_capitals
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import call
from sexp_rgp.syntax.printer import pretty
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Source
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.importing import Tool
from sexp_rgp.trees.importing.fitting import Fitted, fit, plain_name
from sexp_rgp.trees.importing.parsing import Equation, parse
from sexp_rgp.trees.importing.primitives import TITLES
from sexp_rgp.trees.importing.translating import Translator

if TYPE_CHECKING:
    from sexp_rgp.worlds.world import World


def import_program(
    source: Source,
    world: World | None = None,
    tool: Tool | None = None,
    inputs: Mapping[str, str] | None = None,
    tree: int | None = None,
) -> Fitted:
    """A formula, or with a world a controller. `tree` picks one of several, counting from 1."""
    if tool is not None and tool not in get_args(Tool):
        raise RgpError(f"cannot import from `{tool}`; choose {', '.join(get_args(Tool))}")
    if inputs and world is None:
        raise RgpError("`inputs` names a world's observations, so give the world too")
    if tool is None and _is_ours(source):
        program, notes = Fitted(parse_program(source), ("this is a program already",))
    else:
        program, notes = _translated(source, world, tool, tree)
    if world is None:
        return Fitted(program, notes)
    program, rule = fit(program, world, inputs or {})
    return Fitted(program.with_world(world), (*notes, *rule))


def _is_ours(source: Source) -> bool:
    """A formula that was imported before may come again, to be given a world."""
    has_definition = re.search(r"(?im)^\((def\w+|in-world)\s", source.text) is not None
    return has_definition or (source.name.lower().endswith(".sexp") and source.text[:1] in "(;")


def _translated(source: Source, world: World | None, tool: Tool | None, tree: int | None) -> Fitted:
    actions = world.actions if world else ()
    observations = [variable.name for variable in world.observations] if world else []
    with deep_recursion(), collector_paused():
        found, equations = parse(source, tool, [*actions, *observations])
        results = _results(equations, world, tree)
        if world is None and any(result.name == "action" for result in results):
            raise RgpError("this names its actions; give their world", results[0].tree.span)
        translator = Translator(found, equations, actions)
        values = [translator.translate(result.tree, {}) for result in results]
    notes = [] if tool else [f"read as {TITLES[found]}; if it is not, name the tool with --tool"]
    form = values[0].form
    if values[1:]:
        if any(value.type == Type.ACTION for value in values):
            raise RgpError("each of these trees acts; pick one with --tree N")
        form = call("act", *(value.as_number() for value in values))
        meaning = "the actions' scores" if actions else "a world's controls"
        notes.append(f"its {len(values)} trees are {meaning}, in order; --tree N picks one")
    text = "\n\n".join(map(pretty, [*translator.definitions.values(), form]))
    text = with_capitals(text, translator.spellings) + "\n"
    program = parse_program(Source(f"<{Path(source.name).name.strip('<>')} in Lisp>", text), Path())
    return Fitted(program, (*notes, *translator.notes))


def read_inputs(text: str) -> dict[str, str]:
    """From `x=pos,y=vel`."""
    pairs = [pair.rpartition("=") for pair in text.split(",") if pair.strip()]
    if not all(name and observation for name, _, observation in pairs):
        raise RgpError(f"`inputs` takes NAME=OBSERVATION, as in x=pos,y=vel, not `{text}`")
    return {name.strip(): observation.strip() for name, _, observation in pairs}


def _results(equations: list[Equation], world: World | None, tree: int | None) -> list[Equation]:
    """The equations that no other uses. Those that are named for the controls go in their order."""
    named: set[str] = set()
    for equation in equations:
        if equation.name in named:
            raise RgpError(f"`{equation.name}` is defined twice", equation.tree.span)
        named.update([equation.name] if equation.name else [])
    used = {part.name for equation in equations for part in equation.tree.parts()} if named else ()
    results = [one for one in equations if one.name not in used] or equations[:1]
    if tree is not None:
        if not 1 <= tree <= len(results):
            raise RgpError(f"there is no tree {tree} here, among {counted(len(results), 'tree')}")
        return [results[tree - 1]]
    by_name = {plain_name(result.name): result for result in results}
    controls = [plain_name(control.name) for control in world.controls] if world else []
    if controls and all(name in by_name for name in controls):
        return [by_name[name] for name in controls]
    return results
