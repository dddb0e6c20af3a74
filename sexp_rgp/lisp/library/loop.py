"""The `loop` macro.

Each clause becomes a step that is true if the loop should go on, and a turn runs the steps in
the order written. Every form of the user's goes into the expansion once.
"""

from collections.abc import Callable
from typing import NamedTuple

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.expander import fill
from sexp_rgp.lisp.library.registry import macro
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import variable_name
from sexp_rgp.syntax.errors import did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, call, from_items, symbol
from sexp_rgp.syntax.printer import brief

_STARTS = ("from", "upfrom", "downfrom")
_ENDS = ("to", "upto", "below", "downto", "above")
_TYPES = ("fixnum", "float", "t")

# Each way to accumulate: the kind of thing that it builds, and its code for one value.
_JOIN = "(setq $tail (last (rplacd $tail {})) $total (cdr $head))"
_EXTREME = "(let (($new $value)) (setq $total (if $tail ({} $total $new) $new) $tail t))"
_ACCUMULATIONS = {
    "collect": ("list", "(setq $tail (cdr (rplacd $tail (cons $value nil))) $total (cdr $head))"),
    "append": ("list", _JOIN.format("(copy-list $value)")),
    "nconc": ("list", _JOIN.format("$value")),
    "sum": ("sum", "(setq $total (+ $total $value))"),
    "count": ("sum", "(if $value (setq $total (1+ $total)))"),
    "maximize": ("extreme", _EXTREME.format("max")),
    "minimize": ("extreme", _EXTREME.format("min")),
}
_SYNONYMS = {
    "as": "for",
    "if": "when",
    "doing": "do",
    "summing": "sum",
    **{name.removesuffix("e") + "ing": name for name in _ACCUMULATIONS if name != "sum"},
}


@macro(
    "loop", "&body clauses", "Repeat: for, repeat, while, until, when, do, collect, sum, finally..."
)
def _loop(lisp: Runtime, clauses: list[Form]) -> Form:
    if all(type(clause) is Cons for clause in clauses):
        return fill("(block nil (%while t @body))", body=clauses)
    return _Loop(lisp, clauses).expansion()


class _Accumulator(NamedTuple):
    """`tail` is a list's last cons or, for an extreme, whether there has been a value yet."""

    kind: str
    total: Symbol
    head: Symbol
    tail: Symbol


class _Loop:
    def __init__(self, lisp: Runtime, clauses: list[Form]) -> None:
        self.lisp = lisp
        self.waiting = clauses[::-1]
        self.name = self.take("named") if self.accept("named") else None
        self.bindings: list[Form] = []
        self.is_first = self.bind(Symbol("first"), T)
        self.it = self.bind(Symbol("it"), None)
        self.steps: list[Form] = []
        self.initially: list[Form] = []
        self.finally_: list[Form] = []
        self.result: Form = None
        self.follows_test = False  # only the clause right after a test may call its value `it`
        self.accumulators: dict[Symbol | None, _Accumulator] = {}

    def expansion(self) -> Form:
        while self.waiting:
            word = self.clause_word([*_CLAUSES, *_ACTIONS])
            if word in _CLAUSES:
                _CLAUSES[word](self, word)
            else:
                self.steps.append(call("progn", _ACTIONS[word](self, word), T))
        return fill(
            "(block $name (let* (@bindings)"
            "  (block %loop @initially (%while (and @steps) (setq $first nil))) @final $result))",
            name=self.name,
            bindings=self.bindings,
            initially=self.initially,
            steps=self.steps,
            first=self.is_first,
            final=self.finally_,
            result=self.result,
        )

    def accept(self, *words: str) -> str | None:
        """Take the next item if it is one of these words."""
        item = self.waiting[-1] if self.waiting else None
        if type(item) is Symbol and (word := item.name.removeprefix(":")) in words:
            self.waiting.pop()
            return word
        return None

    def take(self, after: str) -> Form:
        if not self.waiting:
            raise LispError(f"this loop ends too soon: something must follow `{after}`")
        return self.waiting.pop()

    def expect(self, after: str, *words: str) -> str:
        if word := self.accept(*words):
            return word
        found = brief(self.take(after))
        hint = did_you_mean(found, words) or f"; expected one of {', '.join(words)}"
        raise LispError(f"`{found}` does not belong here in a loop{hint}")

    def clause_word(self, words: list[str]) -> str:
        self.lisp.spend(300)
        synonym = self.accept(*(other for other, word in _SYNONYMS.items() if word in words))
        return _SYNONYMS[synonym] if synonym else self.expect("a test", *words)

    def bind(self, name: Symbol, value: Form) -> Symbol:
        self.bindings.append(from_items([name, value]))
        return name

    def hold(self, value: Form) -> Symbol:
        return self.bind(Symbol("held"), value)

    def skip_type(self) -> Form:
        """Pass over any type, and return the value that a variable of that type starts with."""
        name = brief(self.take("of-type")) if self.accept("of-type") else self.accept(*_TYPES)
        return {"fixnum": 0, "integer": 0, "number": 0, "float": 0.0}.get(name or "")

    def parts(self, pattern: Form, value: Form) -> list[tuple[Symbol, Form]]:
        """Each name in a pattern, with the code for its part of the value."""
        self.lisp.spend(50)
        if type(pattern) is not Cons:
            return [] if pattern is None else [(variable_name(pattern), value)]
        first = self.parts(pattern.car, call("car", value))
        return first + self.parts(pattern.cdr, call("cdr", value))

    def assign(self, pattern: Form, value: Form) -> Form:
        """Code that gives a pattern's names, which this binds, their parts of the value."""
        if type(pattern) is Symbol:
            return call("setq", self.bind(variable_name(pattern), None), value)
        whole = self.hold(None)
        pairs = [(self.bind(name, None), part) for name, part in self.parts(pattern, whole)]
        return call("setq", whole, value, *(item for pair in pairs for item in pair))

    def with_(self, word: str) -> None:
        parts: list[tuple[Symbol, Form]] = []
        while not parts or self.accept("and"):
            pattern = self.take(word)
            default = self.skip_type()
            held = self.hold(self.take("=") if self.accept("=") else default)
            parts += self.parts(pattern, held) or [(held, held)]
        for name, part in parts:
            self.bind(name, part)

    def for_(self, word: str) -> None:
        """Variables joined by `and` step together: each `=` is computed before any is set."""
        start = len(self.steps)
        computed: list[Form] = []
        while len(self.steps) == start or self.accept("and"):
            pattern = self.take(word)
            self.skip_type()
            way = self.expect(
                brief(pattern), "in", "on", "across", "=", "being", "by", *_STARTS, *_ENDS
            )
            if way == "=":
                value, held = self.take(way), self.hold(None)
                if self.accept("then"):
                    value = call("if", self.is_first, value, self.take("then"))
                computed.append(call("progn", call("setq", held, value), T))
                self.steps.append(call("progn", self.assign(pattern, held), T))
            elif way in ("in", "on", "across"):
                self.over_sequence(pattern, way)
            elif way == "being":
                self.over_table(pattern)
            else:
                self.over_numbers(variable_name(pattern or Symbol("count")), way)
        self.steps[start:start] = computed

    def walk(self, rest: Symbol, following: Form, test: str, *assignments: Form) -> None:
        template = (
            "(progn (if $first nil (setq $rest $next)) (if ($end $rest) nil (progn @sets t)))"
        )
        parts = {"rest": rest, "next": following, "end": symbol(test), "sets": assignments}
        self.steps.append(fill(template, first=self.is_first, **parts))

    def over_sequence(self, pattern: Form, way: str) -> None:
        whole = self.take(way)
        rest = self.hold(fill("(coerce $whole 'list)", whole=whole) if way == "across" else whole)
        stepper = self.hold(self.take("by")) if self.accept("by") else None
        following = call("funcall", stepper, rest) if stepper else call("cdr", rest)
        if way == "on":
            self.walk(rest, following, "atom", self.assign(pattern, rest))
        else:
            self.walk(rest, following, "null", self.assign(pattern, call("%next", rest)))

    def over_table(self, pattern: Form) -> None:
        self.expect("being", "the", "each")
        part = self.expect("the", "hash-keys", "hash-key", "hash-values", "hash-value")
        rest = self.hold(call("%entries", self.take(self.expect(part, "of", "in"))))
        wanted, other = ("caar", "cdar") if "key" in part else ("cdar", "caar")
        assignments = [self.assign(pattern, call(wanted, rest))]
        if self.accept("using"):
            using = self.lisp.items(self.take("using"))
            assignments += [self.assign(name, call(other, rest)) for name in using[1:2]]
        self.walk(rest, call("cdr", rest), "null", *assignments)

    def over_numbers(self, name: Symbol, word: str | None) -> None:
        given: dict[str, Symbol] = {}
        while word:
            value = self.take(word)
            given[word] = self.hold(call("%step-size", value) if word == "by" else value)
            word = self.accept("by", *_STARTS, *_ENDS)
        is_down = not given.keys().isdisjoint(["downfrom", "downto", "above"])
        self.bind(name, next((given[word] for word in _STARTS if word in given), 0))
        following = call("-" if is_down else "+", name, given.get("by", 1))
        test: Form = T
        for end in _ENDS:
            if end in given:
                sign = (">" if is_down else "<") + ("" if end in ("below", "above") else "=")
                test = call(sign, name, given[end])
        template = "(progn (if $first nil (setq $name $next)) $test)"
        self.steps.append(fill(template, first=self.is_first, name=name, next=following, test=test))

    def repeat(self, word: str) -> None:
        self.steps.append(fill("(> (setq $left (1- $left)) -1)", left=self.hold(self.take(word))))

    def while_(self, word: str) -> None:
        test = self.take(word)
        self.steps.append(test if word == "while" else call("not", test))

    def quantify(self, word: str) -> None:
        self.result = None if word == "thereis" else T
        template = {
            "always": "(or $test (return-from $name nil))",
            "never": "(if $test (return-from $name nil) t)",
            "thereis": "(if (setq $it $test) (return-from $name $it) t)",
        }[word]
        self.steps.append(fill(template, test=self.take(word), name=self.name, it=self.it))

    def outside(self, word: str) -> None:
        (self.initially if word == "initially" else self.finally_).append(self.do(word))

    def do(self, word: str) -> Form:
        forms = [self.take(word)]
        if type(forms[0]) is not Cons:
            raise LispError(f"in a loop, a list must follow `{word}`, not {brief(forms[0])}")
        while self.waiting and type(self.waiting[-1]) is Cons:
            forms.append(self.waiting.pop())
        return call("progn", *forms)

    def value(self, word: str) -> Form:
        return self.it if self.follows_test and self.accept("it") else self.take(word)

    def return_(self, word: str) -> Form:
        return call("return-from", self.name, self.value(word))

    def conditional(self, word: str) -> Form:
        test, self.follows_test = self.take(word), True
        then, otherwise = self.actions(), self.actions() if self.accept("else") else None
        self.accept("end")
        if word == "unless":
            then, otherwise = otherwise, then
        return call("if", call("setq", self.it, test), then, otherwise)

    def actions(self) -> Form:
        forms: list[Form] = []
        while not forms or self.accept("and"):
            word = self.clause_word(list(_ACTIONS))
            forms.append(_ACTIONS[word](self, word))
            self.follows_test = False
        return call("progn", *forms)

    def accumulate(self, word: str) -> Form:
        kind, template = _ACCUMULATIONS[word]
        value = self.value(word)
        name = variable_name(self.take("into")) if self.accept("into") else None
        self.skip_type()
        if name not in self.accumulators:
            total = self.bind(name or Symbol("total"), None if kind == "list" else 0)
            head = self.hold(call("cons", None, None) if kind == "list" else None)
            self.accumulators[name] = _Accumulator(kind, total, head, self.hold(head))
            self.result = self.result if name else total
        accumulator = self.accumulators[name]
        if accumulator.kind != kind:
            raise LispError(f"this loop cannot also `{word}` into the same result; use `into`")
        return fill(template, value=value, new=Symbol("new"), **accumulator._asdict())


_CLAUSES: dict[str, Callable[[_Loop, str], None]] = {
    "for": _Loop.for_,
    "with": _Loop.with_,
    "repeat": _Loop.repeat,
    **dict.fromkeys(["while", "until"], _Loop.while_),
    **dict.fromkeys(["always", "never", "thereis"], _Loop.quantify),
    **dict.fromkeys(["initially", "finally"], _Loop.outside),
}
# The clauses that may stand under a condition.
_ACTIONS: dict[str, Callable[[_Loop, str], Form]] = {
    "do": _Loop.do,
    "return": _Loop.return_,
    **dict.fromkeys(["when", "unless"], _Loop.conditional),
    **dict.fromkeys(_ACCUMULATIONS, _Loop.accumulate),
}
