"""Lambda lists: parsing them, and matching arguments against them."""

from functools import cache
from typing import NamedTuple

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.syntax.errors import did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, is_interned, symbol
from sexp_rgp.syntax.printer import brief, write
from sexp_rgp.syntax.reader import read

MAX_PARAMETERS = 256

# What stands for an optional or keyword argument that was not given.
MISSING: Form = Symbol("missing")

_SECTIONS = ["&whole", "required", "&optional", "&rest", "&key", "&allow-other-keys", "&aux"]
_ALLOW_OTHER_KEYS = symbol(":allow-other-keys")


def is_keyword(form: Form) -> bool:
    return type(form) is Symbol and form.name.startswith(":") and is_interned(form)


def is_self_evaluating(name: Form) -> bool:
    return name is None or name is T or is_keyword(name)


def variable_name(form: Form) -> Symbol:
    """The form, if it is a name that can be bound or assigned."""
    if is_self_evaluating(form):
        raise LispError(f"`{brief(form)}` is a constant, so it cannot be a variable")
    if type(form) is not Symbol:
        raise LispError(f"a variable must be a name, not {brief(form)}")
    return form


class Parameter(NamedTuple):
    """`target` is a name or, where the lambda list destructures, a signature of its own."""

    target: Form
    default: Form = None
    supplied: Symbol | None = None
    keyword: Symbol | None = None


class Signature:
    """A parsed lambda list. Its slots are the required, optional, rest and keyword parameters."""

    def __init__(
        self, form: Form, destructuring: bool = False, items_seen: list[Form] | None = None
    ) -> None:
        self.form = form
        self._items_seen = [] if items_seen is None else items_seen
        self._destructuring = destructuring
        self._sections = sections = self._parse(form)
        self.whole = sections.get("&whole", [])
        self.required = sections.get("required", [])
        self.optional = sections.get("&optional", [])
        self.rest = sections.get("&rest", [])
        self.keys = sections.get("&key", [])
        self.auxiliary = sections.get("&aux", [])
        self.slots = self.required + self.optional + self.rest + self.keys
        self.takes_keys = "&key" in sections
        self.is_simple = sections.keys() <= {"required"}
        self.least = len(self.required)
        self.positional = self.least + len(self.optional)
        self.most = None if self.rest or self.takes_keys else self.positional
        names = [each.target for each in self.slots if type(each.target) is Symbol]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise LispError(f"`{repeated}` is in this lambda list twice")

    def __repr__(self) -> str:
        return write(self.form) if self.form else "()"

    def _parse(self, cell: Form) -> dict[str, list[Parameter]]:
        sections: dict[str, list[Parameter]] = {}
        section = "required"
        while type(cell) is Cons:
            item, cell = cell.car, cell.cdr
            self._items_seen.append(item)
            if len(self._items_seen) > MAX_PARAMETERS:
                raise LispError(f"a lambda list is over the limit of {MAX_PARAMETERS} items")
            if type(item) is Symbol and item.name.startswith("&"):
                section = self._open_section(item.name, sections)
            else:
                sections.setdefault(section, []).append(self._parameter(item, section))
                section = "required" if section == "&whole" else section
        if cell is not None:
            if not self._destructuring:
                raise LispError(f"parameters must be a list such as (a b), not {brief(self.form)}")
            sections[self._open_section("&rest", sections)].append(self._parameter(cell, "&rest"))
        for marker, count in [("&whole", 1), ("&rest", 1), ("&allow-other-keys", 0)]:
            if marker in sections and len(sections[marker]) != count:
                raise LispError(f"{marker} must be followed by {'one' if count else 'no'} name")
        return sections

    def _open_section(self, marker: str, sections: dict[str, list[Parameter]]) -> str:
        section = "&rest" if marker == "&body" else marker
        if section not in _SECTIONS:
            raise LispError(f"`{marker}` is not supported{did_you_mean(marker, _SECTIONS)}")
        is_late = any(_SECTIONS.index(seen) >= _SECTIONS.index(section) for seen in sections)
        if is_late or (section == "&whole" and not self._destructuring):
            raise LispError(f"misplaced {marker}; the order is &optional, &rest, &key, &aux")
        sections[section] = []
        return section

    def _parameter(self, item: Form, section: str) -> Parameter:
        if section == "required" and type(item) is Symbol:
            return Parameter(variable_name(item))
        parts = [item]
        if type(item) is Cons and section in ("&optional", "&key", "&aux"):
            parts = [part for part, _ in zip(item, range(4), strict=False)]
            if len(parts) > 3:
                raise LispError(f"expected (name default supplied-p), not {brief(item)}")
        name, default, supplied = [*parts, None, None][:3]
        keyword = None
        if section == "&key":
            if type(name) is Cons and type(name.car) is Symbol and type(name.cdr) is Cons:
                keyword, name = name.car, name.cdr.car
            else:
                keyword = symbol(f":{variable_name(name).name}")
        is_pattern = self._destructuring and (name is None or type(name) is Cons)
        target = Signature(name, True, self._items_seen) if is_pattern else variable_name(name)
        return Parameter(target, default, supplied and variable_name(supplied), keyword)

    def check_count(self, name: str, count: int) -> None:
        """Refuse a wrong number of arguments."""
        if count >= self.least and (self.most is None or count <= self.most):
            return
        if self.most is None:
            wanted = f"at least {self.least}"
        else:
            wanted = str(self.most) if self.least == self.most else f"{self.least} to {self.most}"
        noun = "argument" if wanted in ("1", "at least 1") else "arguments"
        usage = f"({name} {brief(self.form, 80)[1:]}" if type(self.form) is Cons else f"({name})"
        message = f"`{name}` takes {wanted} {noun}, but got {count}: {usage}"
        raise LispError(message, kind="program-error")

    def match(self, name: str, arguments: list[Form]) -> list[Form]:
        """A value for each slot: MISSING where none was given, and a Python list for the rest."""
        count, positional = len(arguments), self.positional
        if count != positional:
            self.check_count(name, count)
        slots = arguments[:positional] + [MISSING] * (positional - count)
        if self.rest:
            slots.append(arguments[positional:])
        if self.takes_keys:
            slots += self.match_keys(name, arguments[positional:])
        return slots

    def match_keys(self, name: str, pairs: list[Form]) -> list[Form]:
        """A value for each keyword parameter; the first, where a keyword comes twice."""
        if not pairs:
            return [MISSING] * len(self.keys)
        given: dict[Symbol | None, Form] = {}
        for index in range(0, len(pairs), 2):
            if type(pairs[index]) is not Symbol or index + 1 == len(pairs):
                message = f"`{name}` needs a keyword and its value at {brief(pairs[index])}"
                raise LispError(message, kind="program-error")
            given.setdefault(pairs[index], pairs[index + 1])
        lenient = given.pop(_ALLOW_OTHER_KEYS, None) is not None
        values = [given.pop(key.keyword, MISSING) for key in self.keys]
        if given and not lenient and "&allow-other-keys" not in self._sections:
            known = ", ".join(str(key.keyword) for key in self.keys) or "none"
            message = f"`{name}` has no keyword {brief(next(iter(given)))}; it takes {known}"
            raise LispError(message, kind="program-error")
        return values


@cache
def read_signature(text: str) -> Signature:
    """The signature of a lambda list written without its outer parentheses."""
    return Signature(read(f"({text})"), destructuring=True)
