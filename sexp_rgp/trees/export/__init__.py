"""A controller as a file that needs nothing of ours: Python, C99, DOT, mathematics or DEAP."""

from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

Language: TypeAlias = Literal["python", "c", "dot", "infix", "latex", "deap"]
FOR_READING = ("dot", "infix", "latex")  # these need no world, and keep the choices
WORLDLESS = (*FOR_READING, "deap")


class Options(NamedTuple):
    name: str | None = None  # in C, the prefix of all that the header declares
    single: bool = False  # in C, floats in place of doubles
    learning: bool = False  # the choices stay, and go on learning
    is_formula: bool = False  # with no world, its inputs may be followed by ones that it ignores


PLAIN = Options()


def language_for(options: Options, out: Path | None) -> Language:
    """The language that the rest of a request implies, where it names none."""
    suffix = out.suffix.lower() if out else ""
    if options.name is not None or options.single or suffix in (".c", ".cc", ".cpp"):
        return "c"
    if suffix == ".tex":
        return "latex"
    return "dot" if suffix in (".dot", ".gv") else "python"
