"""What the names in a program mean, and what evaluating a term may do besides giving a value."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from math import inf
from typing import Any

from sexp_rgp.ir.interface import Variable, action_numbers
from sexp_rgp.operators import BY_NAME, DIVIDE, OPERATORS, Family, Operator, names_in
from sexp_rgp.syntax.forms import Form, Symbol, symbol
from sexp_rgp.trees.terms import NIL, TRUE, Term, apply, atom, listed, name, subterms
from sexp_rgp.worlds.maze import MOVES, Maze
from sexp_rgp.worlds.world import World

# Effects, as bits. A term with none of them can be dropped, repeated or moved.
FAILS = 1  # may signal an error even when given numbers
ACTS = 2  # does something that can be seen, or may differ from one call to the next
WRITES = 4  # may change a variable
OWNS = 8  # has a qstate of its own, which a copy of it would not share
LEARNS = 16  # makes a multi-way choice
DRAWS = 32  # draws random numbers other than for a choice among equal options
REMEMBERS = 64  # has a memory cell of its own, or calls a function that has
HIDDEN = 128  # runs code that cannot be looked into
UNKNOWN = FAILS | ACTS | WRITES | LEARNS | DRAWS | HIDDEN


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Names such as `1+` and `zerop`, and the operator that each is short for.
_SHORTHANDS = {short: entry for entry in OPERATORS for short in entry.shorthands}
ENTRIES: Mapping[Any, Operator] = BY_NAME | _SHORTHANDS
RANGES = names_in(Family.RANGE)
COMPARISONS = (names_in(Family.COMPARISON) - {"eql"}) | RANGES  # Lisp's `eql` takes any values
ORDERS = COMPARISONS - RANGES - {"/="}  # these hold between each number and the next
ARITHMETIC = frozenset(name for name, entry in ENTRIES.items() if entry.family is Family.ARITHMETIC)
TESTS_OF_ONE = frozenset(_SHORTHANDS.keys() - ARITHMETIC | {"evenp", "oddp"})
PREDICATES = COMPARISONS | TESTS_OF_ONE | {"not", "null"}
CONTROL = _names("if and or progn when unless cond")
CHOICES = names_in(Family.CHOICE)
MEMORY = names_in(Family.MEMORY)
BINDERS = _names("let let* lambda defun")
SETTERS = _names("setq defvar defparameter defconstant defstate")
ASSIGNERS = _names("setq setf psetq psetf set incf decf push pushnew pop rotatef shiftf")
# Common Lisp's other special forms and macros. Their arguments need not be code.
SEALED = (ASSIGNERS - SETTERS) | _names(
    """quote function quasiquote unquote unquote-splicing defmacro flet labels macrolet
    symbol-macrolet case ecase typecase etypecase loop do do* dolist dotimes block return
    return-from tagbody go catch throw unwind-protect handler-case handler-bind ignore-errors
    multiple-value-bind multiple-value-list multiple-value-setq multiple-value-call
    locally loop-finish remf
    multiple-value-prog1 nth-value destructuring-bind declare declaim the assert check-type
    prog prog* prog1 prog2 defstruct eval-when with-output-to-string time trace untrace in-world"""
)

_HANDLERS = _names("handler-case handler-bind ignore-errors")
_DECLARERS = _names("declare declaim")

# The least and the most arguments. A call with any other count is left as it is.
ARITIES: dict[str, tuple[int, float]] = {
    **dict.fromkeys(ARITHMETIC | PREDICATES, (1, 1)),
    **{
        operator: (BY_NAME[operator].least, BY_NAME[operator].most)
        for operator in names_in(Family.ARITHMETIC) | COMPARISONS | CHOICES
    },
    **dict.fromkeys(_names("when unless let let* lambda"), (1, inf)),
    **dict.fromkeys(_names("and or progn cond setq"), (0, inf)),
    **dict.fromkeys(SETTERS - {"setq"}, (1, 3)),
    **{"if": (2, 3), "defun": (2, inf), "act": (1, inf), "pickmove": (0, 0), "randmove": (0, 0)},
}
# What `Meanings.operator` gives for a call that is not to a known operator.
FUNCTION, OPAQUE = "<function>", "<opaque>"


class Meanings:
    """The operators and variables that one form of a program sees.

    With no world, the mazes' names for moves keep their meaning, and variables have no bounds.
    """

    def __init__(self, world: World | None, definitions: Sequence[Term], *forms: Term) -> None:
        self.world = world
        self.actions = world.actions if world else tuple(MOVES)
        self.action_numbers = action_numbers(self.actions)
        self.monitored: Mapping[Any, int] = world.monitored if world else Maze.monitored
        self._arities = ARITIES | dict.fromkeys((*self.action_numbers, *self.monitored), (0, 0))
        everything = subterms(*definitions, *forms)
        lists = [term for term in everything if term.head]
        defined = [term for term in lists if term.head in ("defun", "defmacro") and term.args]
        self.defined = Counter(term.args[0].name for term in defined)
        self.redefines = not self._arities.keys().isdisjoint(self.defined)
        self._macros = {term.args[0].name for term in defined if term.head == "defmacro"}
        self.called = {term.head for term in lists}
        mentioned = {term.name for term in everything}
        self._memory = MEMORY.intersection(mentioned).difference(self.defined)
        # The effects of a call that cannot be looked into.
        self._unknown = UNKNOWN | (REMEMBERS if self._memory or "load" in self.called else 0)
        self._catches = not self.called.isdisjoint(_HANDLERS)
        self._operators: dict[Term, str | None] = {}
        self._effects: dict[Term, int] = {}
        self._holds_data: dict[Term, bool] = {}
        self._booleans = {TRUE: True, NIL: True}
        self._calls: dict[str | None, int] = {}
        self.functions: dict[str | None, Term] = {}  # each `defun` whose effects are known
        # A definition's body can see a variable that its caller has bound dynamically.
        in_definition = any(form in definitions for form in forms)
        scope = subterms(*forms) if definitions and not in_definition else lists
        self.assigned = self._assigned(lists)
        self.unstable = _bound(scope) | self.assigned
        self._observations: dict[str | None, Variable] = {}
        self.globals = {term.args[0] for term in lists if term.head in SETTERS and term.args}
        # Names that code may read without mentioning them where they are bound.
        self._implicit = {name(read) for test in RANGES for read in BY_NAME[test].observes}
        self._implicit.update(self.globals, subterms(*(t for t in lists if t.head in _DECLARERS)))
        for index, variable in enumerate(world.observations if world else ()):
            names = (variable.name, f"obs-{index}")
            self._implicit.update(map(name, names))
            if self.unstable.isdisjoint(map(name, names)):
                self._observations.update(dict.fromkeys(names, variable))
            else:
                self.unstable.update(map(name, names))
        self.program_effects = 0
        for term in (*definitions, *forms):
            self._learn_definition(term)
        # Of the known operators, only `atan` of two numbers tells -0.0 from 0.0. With no world,
        # the program's value is its result.
        self.sees_signed_zeros = (
            world is None
            or bool(self.program_effects & HIDDEN)
            or ("atan" in self.called and any(map(is_angle, lists)))
        )

    def _assigned(self, lists: Sequence[Term]) -> set[Term]:
        targets = [term for term in lists if term.head in ASSIGNERS]
        places = [term.args if term.head == "rotatef" else _places(term) for term in targets]
        found = set(subterms(*(place for group in places for place in group)))
        macros = [term for term in lists if term.head == "defmacro"]
        if any(term.name in ASSIGNERS for term in subterms(*macros)):
            found.update(subterms(*(term for term in lists if term.head in self._macros)))
        return found

    def _learn_definition(self, term: Term) -> None:
        if term.head in ("in-world", "defmacro"):
            return
        self.program_effects |= self.effects(term)
        if self.operator(term) == "defun" and self.defined[term.args[0].name] == 1:
            simple = not any(parameter.items for parameter in term.args[1].items)
            simple &= term.args[0] not in self.assigned  # as by (setf (symbol-function 'f) ...)
            effects = self.effects_of(term.args[2:]) & ~OWNS
            self._calls[term.args[0].name] = effects if simple else self._unknown
            if simple:
                self.functions[term.args[0].name] = term

    def operator(self, term: Term) -> str | None:
        """The known operator that a list calls properly, else FUNCTION or OPAQUE."""
        if not term.items:
            return None
        if term not in self._operators:
            self._operators[term] = self._classify(term)
        return self._operators[term]

    def _classify(self, term: Term) -> str:
        head = term.head
        if head is None or head in self._macros or head in SEALED:
            return OPAQUE
        if self._catches and head in ("defun", "lambda"):
            return OPAQUE  # a rule may drop an overflow, which a caller might have caught
        if head in self.defined:
            return FUNCTION
        if (head in self.monitored or head == "pickmove") and not self.has_moves():
            return OPAQUE
        if head not in self._arities:
            # A file that is loaded may define macros, and by custom these names are macros.
            macro = "load" in self.called or head.startswith(("with-", "do-", "def"))
            return OPAQUE if macro else FUNCTION
        least, most = self._arities[head]
        if not least <= len(term.args) <= most or not _well_formed(term):
            return OPAQUE
        if head in RANGES:
            reads = BY_NAME[head].observes
            if any(self.variable(name(observation)) is None for observation in reads):
                return FUNCTION
        return head

    def means(self, operator: str) -> bool:
        """Whether a rewrite may bring in this name, the program not having redefined it."""
        return operator not in self.defined

    def has_moves(self) -> bool:
        """Whether what `mvn` and `pickmove` expand to has its usual meaning."""
        return all(map(self.means, ("choice", *self.actions)))

    def variable(self, term: Term) -> Variable | None:
        """The range of a variable that holds one real number throughout a step."""
        if term.name is None or is_constant(term) or term in self.unstable:
            return None
        return self._observations.get(term.name) or Variable(term.name, -inf, inf)

    def observation(self, term: Term) -> Variable | None:
        return self._observations.get(term.name)

    def effects(self, term: Term) -> int:
        if not term.items:
            return FAILS if term.size > 1 else 0
        known = self._effects
        if term not in known:
            for part in subterms(term, skip=lambda part: not part.items or part in known):
                known[part] = self._own_effects(part)
        return known[term]

    def effects_of(self, terms: Iterable[Term]) -> int:
        effects = 0
        for term in terms:
            effects |= self.effects(term)
        return effects

    def is_steady(self, term: Term) -> bool:
        """Whether the term gives the same value again, so long as no variable changes."""
        return not self.effects(term) & ~FAILS

    def is_idle(self, term: Term) -> bool:
        """Whether the term cannot fail, and changes nothing but memory cells of its own."""
        waiting = [term]
        while waiting:
            part = waiting.pop()
            if not self.effects(part):
                continue
            if self.is_memory(part):
                entry = BY_NAME[str(part.head)]
                if not entry.least <= len(part.args) <= entry.most:
                    return False
            elif not part.items or self.call_effects(part):
                return False
            waiting += self._evaluated(part)
        return True

    def is_memory(self, term: Term) -> bool:
        return (
            term.head in self._memory
            and self.operator(term) == FUNCTION
            and term.items[0] not in self.assigned
        )

    def is_lexical(self, variable: Term) -> bool:
        """Whether a binding of this name can be read only by mentioning it within its `let`."""
        hidden_uses = self._macros or "load" in self.called or "eval" in self.called
        return not (is_constant(variable) or variable in self._implicit or hidden_uses)

    def without_bindings(self, let: Term, dropped: Container[Term]) -> Term:
        """A `let` less some of its bindings; its body alone, if that leaves none."""
        kept, body = [pair for pair in let.args[0].items if pair not in dropped], let.args[1:]
        if not kept and body and all(form.head != "declare" for form in body):
            if len(body) == 1:
                return body[0]
            if self.means("progn"):
                return apply("progn", *body)
        return listed((let.items[0], listed(kept), *body))

    def may_remember(self, term: Term) -> bool:
        """Whether the term may have a cell, or data that changes, which a copy would not share."""
        if self.effects(term) & REMEMBERS:
            return True
        if not self.program_effects & WRITES:
            return False
        known = self._holds_data
        for part in subterms(term, skip=known.__contains__):
            known[part] = self._is_data(part) or any(known[item] for item in part.items)
        return known[term]

    def _is_data(self, term: Term) -> bool:
        if term.head in ("quote", "quasiquote"):
            return any(part.items or part.size > 1 for part in term.args)
        is_macro = self.operator(term) == OPAQUE and bool(term.head) and term.head not in SEALED
        return is_macro or type(term.value) in (list, str)

    def _own_effects(self, term: Term) -> int:
        operator, parts = self.operator(term), term.args
        if operator == OPAQUE:
            return 0 if term.head == "quote" and len(parts) == 1 else self._unknown | OWNS
        return self.effects_of(self._evaluated(term)) | self.call_effects(term)

    def _evaluated(self, term: Term) -> tuple[Term, ...]:
        operator, parts = self.operator(term), term.args
        if operator == "cond":
            parts = tuple(item for clause in parts for item in clause.items)
        elif operator in ("let", "let*"):
            parts = (*(value for pair in parts[0].items for value in pair.args), *parts[1:])
        elif operator in ("lambda", "defun"):
            parts = parts[2:] if operator == "defun" else parts[1:]
        return parts

    def call_effects(self, term: Term) -> int:
        """The effects of a call itself, apart from those of its arguments."""
        operator = self.operator(term)
        if operator == OPAQUE:
            return self._unknown
        if operator in PREDICATES or operator in CONTROL:
            return 0
        if self.is_memory(term):
            return FAILS | ACTS | (REMEMBERS if term.args else 0)
        if operator == FUNCTION:
            return self._calls.get(term.head, self._unknown)
        if operator in CHOICES:
            draws = DRAWS if len(set(term.args)) > 1 else 0
            return ACTS | OWNS | draws | (LEARNS if len(term.args) > 1 else 0)
        if operator in ARITHMETIC:
            return FAILS if is_partial(term) else 0
        if operator in SETTERS or operator in ("lambda", "defun"):
            return ACTS | WRITES
        if operator in self.monitored:
            return ACTS | OWNS
        others = {"pickmove": ACTS | OWNS | LEARNS | DRAWS, "randmove": ACTS | DRAWS}
        return 0 if operator in BINDERS else others.get(operator or "", ACTS)

    def is_boolean(self, term: Term) -> bool:
        """Whether the term's value is surely t or nil."""
        waiting, boolean = [term], True
        while waiting and boolean:
            part = waiting.pop()
            operator = self.operator(part)
            if part not in self._booleans and operator in ("and", "or", "if"):
                waiting += part.args[{"and": -1, "or": 0, "if": 1}[operator] :]
            else:
                boolean = self._booleans.get(part, operator in PREDICATES)
        self._booleans[term] = boolean
        return boolean

    def comparisons(self, term: Term) -> list[tuple[str, tuple[Term, ...]]]:
        """A test as chains such as ("<=", (low, x, high)), all of which must hold."""
        operator = self.operator(term)
        if operator in ORDERS or (operator == "/=" and len(term.args) == 2):
            return [(str(operator), term.args)]
        if operator not in RANGES:
            return []
        entry = ENTRIES[operator]
        given = dict(zip(entry.parameters.split(), term.args, strict=True))
        return [
            ("<=", tuple(given.get(part) or name(part) for part in parts)) for parts in entry.ranges
        ]

    def action(self, index: int) -> Term:
        """The shortest unmonitored call for a discrete action."""
        action = self.actions[index]
        return apply(action) if self.means(action) else apply("act", atom(index))

    def action_index(self, term: Term) -> int | None:
        """Which discrete action an unmonitored call performs."""
        operator = self.operator(term)
        if operator in self.action_numbers:
            return self.action_numbers[operator]
        if operator == "act" and self.world and len(term.args) == 1:
            index = term.args[0].value
            if type(index) is int and 0 <= index < len(self.actions):
                return index
        return None


def is_constant(term: Term) -> bool:
    """Whether the term is an atom that stands for itself."""
    if type(term.value) is Symbol:
        return term is TRUE or term.value.name.startswith(":")
    return not term.items and term.size == 1


def is_angle(call: Term) -> bool:
    """Whether this is `atan` of two numbers, which gives pi or -pi by the sign of a zero."""
    return call.head == "atan" and len(call.args) == 2


def bound_by(pair: Term) -> Term:
    """The variable of one of a `let`'s bindings."""
    return pair.items[0] if pair.items else pair


def is_partial(call: Term) -> bool:
    """Whether this is arithmetic that fails on some ordinary numbers, as dividing by x does."""
    entry = ENTRIES.get(call.head)
    if entry is None or entry.is_total:
        return False
    divides = entry.rounding or (entry is OPERATORS[DIVIDE] and len(call.args) > 1)
    return not (divides and all(divisor.is_number and divisor.value for divisor in call.args[1:]))


def in_order(relation: str, numbers: Iterable[Any]) -> bool:
    """Whether the comparison holds between each number and the next."""
    holds = BY_NAME[relation].rules[2].meaning
    return all(holds(a, b) for a, b in pairwise(numbers))


def calculate(operator: str, numbers: Iterable[Form]) -> Form:
    """The value that the interpreter gives this call. It raises the interpreter's errors too."""
    return _builtin_caller()(symbol(operator), *numbers)


@cache
def _builtin_caller() -> Callable[..., Form]:
    from sexp_rgp.lisp.interpreter import Interpreter  # a tree with no arithmetic never loads it

    return Interpreter().call


def _well_formed(term: Term) -> bool:
    if term.head == "cond":
        return all(clause.items for clause in term.args)
    if term.head in ("let", "let*"):
        bindings = term.args[0]
        return bindings is NIL or (
            bool(bindings.items) and all(len(pair.items) <= 2 for pair in bindings.items)
        )
    return term.head != "setq" or len(term.args) % 2 == 0


def _places(term: Term) -> tuple[Term, ...]:
    if term.head in ("push", "pushnew"):
        return term.args[1:2]
    return term.args if term.head == "shiftf" else term.args[::2]


def _bound(terms: Iterable[Term]) -> set[Term]:
    """Every name that these lists bind."""
    found = set()
    for term in terms:
        position = 1 if term.head == "defun" else 0
        if term.head in BINDERS and len(term.args) > position:
            for binding in term.args[position].items:
                keep = slice(1) if term.head in ("let", "let*") else slice(None)
                found.update(subterms(*binding.items[keep] or (binding,)))
    return found
