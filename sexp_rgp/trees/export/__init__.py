"""A controller as a file that needs nothing of ours: Python, C99 or Graphviz DOT."""

from typing import Literal, TypeAlias

Language: TypeAlias = Literal["python", "c", "dot"]
