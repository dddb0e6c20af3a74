"""Putting rewritten forms back into a program's text, with no comment lost."""

from collections.abc import Iterator, Sequence

from sexp_rgp.agent.own_world import own_world
from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.capitals import capitals_in
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.reader import tokens
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.trees.terms import Term, to_form


def with_terms(program: Program, old: Sequence[Term], new: Sequence[Term]) -> Program:
    """The program with its definitions and controller replaced. `new` may have no definitions."""
    dropped = len(old) - len(new)
    own = own_world(program.source)  # whose definitions stay as they are
    shared = [own is not None and span.start in own.starts for _, span in _located(program)]
    kept = zip(_located(program)[dropped:], old[dropped:], new, shared[dropped:], strict=True)
    changes = [
        [] if stays else list(_changes(*at, before, after)) for at, before, after, stays in kept
    ]
    edits = [(span, to_form(term)) for edits in changes for span, term in edits]
    comments = ["".join(_comments(span) for span, _ in edits) for edits in changes]
    if edits:
        program = program.edited(edits, capitals_in(program.source))
    if not dropped and not any(comments):
        return program
    text, pieces, done = program.source.text, [], 0
    for index, (_, span) in enumerate(_located(program)):
        pieces.append(text[done : span.start])
        if shared[index]:
            done = span.start
        elif index < dropped:
            done = len(text) - len(text[span.end :].lstrip())
        else:
            pieces.append(comments[index - dropped])
            done = span.start
    return program.with_text("".join(pieces) + text[done:])


def _located(program: Program) -> list[tuple[Form, Span]]:
    return [*program.located_definitions, (program.controller, program.span)]


def _changes(form: Form, span: Span, old: Term, new: Term) -> Iterator[tuple[Span, Term]]:
    """The places to print afresh. A function keeps the text of its heading."""
    if old.head == "defun":
        for before, after in zip(old.items, new.items, strict=True):
            if before is not after:
                yield form.car_span, after
            form = form.cdr
    elif old is not new:
        yield span, new


def _comments(span: Span) -> str:
    text = span.source.text[span.start : span.end]
    found = tokens(Source(span.source.name, text)) if ";" in text or "#|" in text else ()
    return "".join(f"{token.form}\n" for token in found if token.type.endswith("COMMENT"))
