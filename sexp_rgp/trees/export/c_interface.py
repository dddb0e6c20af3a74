"""What a C export offers its caller: the state's struct, and the functions that take it."""

import re
from typing import NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.export import Options, c_learning
from sexp_rgp.trees.export.c_library import NUMBER_TYPE
from sexp_rgp.trees.export.dialect import INDENT, Cells, ControllerCode

DEFAULT_NAME = "controller"
_SUFFIXES = "state", "ratio_or_float", "init", "reset", "act", "reward", "legal"


class Entry(NamedTuple):
    help: str
    head: str
    lines: list[str]


def definition(help: str, head: str, lines: list[str]) -> str:
    body = [line if line.startswith("#") else INDENT + line for line in lines]
    text = "\n".join([head, "{", *body, "}"])
    return f"/* {help} */\n{text}" if help else text


class Interface:
    """Every name in the header has the prefix, so that one program can hold many controllers."""

    def __init__(self, options: Options, real: str, number_type: str) -> None:
        self.name = name = DEFAULT_NAME if options.name is None else options.name
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
            rule = "an ASCII letter, and then letters, digits and underscores"
            raise RgpError(f"{name!r:.60} cannot be a name in C, which takes {rule}")
        self.learning, self.real = options.learning, real
        self.state, self.qtable = f"{name}_state", f"{name}_qtable"
        self.last = f"struct {name}_last"
        self.number = real if number_type == real else f"{name}_ratio_or_float"
        self.guard = f"RGP_{name.upper()}_H"
        self.names = {self.guard, *(f"{name}_{suffix}" for suffix in _SUFFIXES)}
        self.words: set[str] = set()  # of the library, which the entries use

    def cells_type(self, function: str) -> str:
        return f"struct {self.name}_{function.removeprefix('rgp_')}_cells"

    def entries(
        self, code: ControllerCode, help: str, parameters: list[str], acting: list[str]
    ) -> list[Entry]:
        name, state = self.name, f"{self.state} *state"
        starting: list[str] = []
        resetting = ["state->clock = -1; /* a step is counted first */"] if code.has_clock else []
        for field, initial, lasts_lifetime in code.variables:
            (starting if lasts_lifetime else resetting).append(f"state->{field} = {initial.text};")
        resetting += [self._cleared(path, cell) for path, cell in code.cells.paths()]
        if code.has_clock:
            acting = ["state->clock++;", *acting]
        elif not (code.uses_state or code.remembers):
            acting = ["(void) state;", *acting]
        if self.learning:
            resetting.append("q_begin_episode(&state->qtable);")
        starting.append("q_clear(&state->qtable, seed);" if self.learning else "(void) seed;")
        seed = "`seed` is for the choices." if self.learning else "`seed` is not used."
        entries = [
            Entry(
                f"Begin a lifetime, and its first episode. {seed}",
                f"void {name}_init({state}, uint64_t seed)",
                [*starting, f"{name}_reset(state);"],
            ),
            Entry(
                "Begin an episode.", f"void {name}_reset({state})", resetting or ["(void) state;"]
            ),
            Entry(help, f"int {name}_act({', '.join([state, *parameters])})", acting),
        ]
        return [*entries, self._reward(state)] if self.learning else entries

    def _cleared(self, path: str, operator: int) -> str:
        if operator != op.SMOOTH:
            return f"state->{path}{'' if operator == op.INTEGRAL else '.is_set'} = 0;"
        self.words.add("NAN")
        return f"state->{path} = {'NAN' if self.real == 'float' else '(double) NAN'};"

    def _reward(self, state: str) -> Entry:
        lines = [
            *(c_learning.LIMIT_REWARD if self.real == "double" else []),
            "q_reinforce(&state->qtable, value);",
            "if (terminated || truncated) {",
            f"{INDENT}q_end_episode(&state->qtable, terminated);",
            "}",
        ]
        self.words.update(re.findall(r"\w+", " ".join(lines)), ["q_clear", "q_begin_episode"])
        head = f"void {self.name}_reward({state}, {self.real} value, int terminated, int truncated)"
        return Entry("Learn from a step's reward. Call it after every step.", head, lines)

    def header(self, code: ControllerCode, entries: list[Entry]) -> str:
        types = {} if self.number == self.real else {self.number: NUMBER_TYPE.format(self.number)}
        fields = ["int64_t clock;"] if code.has_clock else []
        for name, initial, _ in code.variables:
            fields.append(f"{self.number if initial.kind.is_number else 'int'} {name};")
        fields += self._fields(code.cells, types)
        if self.learning:
            types[self.qtable] = c_learning.qtable_type(self.qtable, code.options, self.real)
            fields.append(f"struct {self.qtable} qtable;")
        state = _struct("typedef struct", fields or ["char unused;"], f" {self.state}")
        return "\n\n".join(
            [
                f"#ifndef {self.guard}\n#define {self.guard}",
                "#include <stdint.h>",
                '#ifdef __cplusplus\nextern "C" {\n#endif',
                *types.values(),
                f"/* All that the controller remembers. Each of its users needs one. */\n{state}",
                *(f"/* {entry.help} */\n{entry.head};" for entry in entries),
                "#ifdef __cplusplus\n}\n#endif",
                f"#endif /* {self.guard} */",
            ]
        )

    def _fields(self, cells: Cells, types: dict[str, str]) -> list[str]:
        """Any struct that they need is added to `types`."""
        fields = []
        for name, cell in cells.fields.items():
            type_ = self.real
            if isinstance(cell, Cells):
                type_ = self.cells_type(cell.function)
                if type_ not in types:
                    types[type_] = _struct(type_, self._fields(cell, types))
            elif cell in (op.PREVIOUS, op.DELTA):
                type_ = self.last
                types[type_] = _struct(type_, [f"{self.number} value;", "char is_set;"])
            fields.append(f"{type_} {name};")
        return fields


def _struct(head: str, fields: list[str], name: str = "") -> str:
    return "\n".join([f"{head} {{", *(INDENT + field for field in fields), f"}}{name};"])
