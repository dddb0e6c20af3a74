"""What a controller evaluated: the path of its latest run, and counts over all its runs."""

from collections import Counter
from collections.abc import Callable

from sexp_rgp.syntax.forms import Cons, Form, Symbol
from sexp_rgp.syntax.source import Source, Span


class Recorder:
    """A watcher of one source. It knows an expression by where it starts in the text."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.hits: Counter[int] = Counter()
        # Called before each list is evaluated.
        self.on_enter: Callable[[], None] | None = None
        self.begin_run()

    def begin_run(self) -> None:
        self.count = 0  # of the lists evaluated
        self.entered: dict[int, int] = {}  # each list, with the count when it was last entered
        self.values: dict[int, Form] = {}
        self.variables: dict[Symbol, Form] = {}  # each that was read, as it last was
        self.latest: tuple[Form, Form] | None = None  # the last expression to end, and its value
        # The expressions under way, outermost first. After a run, they lead to its action.
        self.stack: list[tuple[Form, Span]] = []

    def enter(self, form: Form, span: Span) -> None:
        if span.source is self.source and type(form) is Cons:
            self.hits[span.start] += 1
            self.count += 1
            self.entered[span.start] = self.count
            self.values.pop(span.start, None)  # from an earlier call of the same function
            self.stack.append((form, span))
            if self.on_enter is not None:
                self.on_enter()

    def leave(self, form: Form, span: Span, value: Form) -> None:
        if span.source is self.source:
            self.values[span.start], self.latest = value, (form, value)
            if type(form) is Symbol:
                self.variables[form] = value
            # An expression that was jumped out of never leaves, so it goes with its parent.
            while type(form) is Cons and self.stack and self.stack.pop()[0] is not form:
                pass
