"""Other tools' trees as programs: DEAP, gplearn, ECJ, lil-gp, scikit-learn and plain formulas."""

from typing import Literal, TypeAlias

Tool: TypeAlias = Literal["deap", "gplearn", "ecj", "lil-gp", "sklearn", "infix"]
