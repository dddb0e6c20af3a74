"""What an export gains in a world whose environment gives action masks."""

import ast
import inspect

from sexp_rgp.trees.export.c_interface import Entry
from sexp_rgp.trees.export.dialect import INDENT
from sexp_rgp.trees.export.python_learning import unannotated
from sexp_rgp.worlds.gym.actions import map_parts, nearest_legal
from sexp_rgp.worlds.world import World


def python_helper() -> str:
    return unannotated(ast.parse(inspect.getsource(nearest_legal)))


def python_lines(world: World, call: str) -> list[str]:
    """They leave in `numbers` what `call` gives, made legal."""
    choices = map_parts(lambda part: part.choices, world.action_layout)
    if world.controls:
        return [f"numbers = nearest_legal({call}, action_mask, {choices!r})"]
    return [
        f"numbers, choices = [{call}], {choices!r}",
        "if nearest_legal(numbers[:], action_mask, choices) != numbers:",
        f"{INDENT}numbers = nearest_legal([{world.first_action}], action_mask, choices)",
    ]


def c_entry(world: World, name: str, real: str) -> Entry:
    if world.controls:
        return _c_for_controls(world, name, real)
    first, count = world.first_action, len(world.actions)
    lines = [
        f"if (action < {first} || mask[action - ({first})]) {{",
        f"{INDENT}return action;",
        "}",
        f"for (int index = 0; index < {count}; index++) {{",
        f"{INDENT}if (mask[index]) {{",
        f"{INDENT * 2}return {first} + index;",
        f"{INDENT}}}",
        "}",
        f"return {min(0, first) - 1};",
    ]
    help = f"The action to send, given the {count} flags of the environment's action mask."
    return Entry(help, f"int {name}(int action, const unsigned char mask[])", lines)


def _c_for_controls(world: World, name: str, real: str) -> Entry:
    choices: list[tuple[int, int, int]] = []
    map_parts(lambda part: choices.extend(part.choices), world.action_layout)
    rows = ", ".join(f"{{{index}, {low}, {count}}}" for index, low, count in choices)
    lines = [
        f"static const long choices[][3] = {{{rows}}}; /* control, lowest value, count */",
        f"for (int row = 0; row < {len(choices)}; mask += choices[row++][2]) {{",
        f"{INDENT}const long low = choices[row][1], wanted = (long) action[choices[row][0]] - low;",
        f"{INDENT}long best = -1;",
        f"{INDENT}for (long value = 0; value < choices[row][2]; value++) {{",
        f"{INDENT * 2}if (mask[value] && (best < 0 || value - wanted < wanted - best)) {{",
        f"{INDENT * 3}best = value;",
        f"{INDENT * 2}}}",
        f"{INDENT}}}",
        f"{INDENT}if (best < 0) {{",
        f"{INDENT * 2}return -1;",
        f"{INDENT}}}",
        f"{INDENT}action[choices[row][0]] = ({real}) (low + best);",
        "}",
        "return 0;",
    ]
    flags = sum(count for _, _, count in choices)
    help = f"Makes `action` legal by the mask's {flags} flags and gives 0, or -1 if it cannot."
    return Entry(help, f"int {name}({real} action[], const unsigned char mask[])", lines)
