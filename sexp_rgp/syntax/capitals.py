"""Lisp reads `ARG0` and `arg0` as one name, but other tools do not, so its spelling is kept."""

from collections.abc import Mapping

from sexp_rgp.syntax.atoms import swap_case
from sexp_rgp.syntax.reader import tokens
from sexp_rgp.syntax.source import Source, spliced

# A text that writes any of these in capitals is in Lisp's old style, and means nothing by them.
_LISPS_OWN = frozenset(
    ["if", "cond", "and", "or", "not", "let", "defun", "choice", "act", "in-region"]
)


def capitals_in(source: Source) -> dict[str, str]:
    """The names that a text always writes with the same capitals, by their lower case."""
    if source.text.islower():
        return {}
    found: dict[str, str] = {}
    for token in tokens(source):
        if token.type == "ATOM" and token.form[0].isalpha():
            name = token.form.lower()
            found[name] = token.form if found.get(name, token.form) == token.form else name
    found = {name: spelled for name, spelled in found.items() if spelled != name}
    return found if _LISPS_OWN.isdisjoint(found) else {}


def as_written(name: str, capitals: Mapping[str, str]) -> str:
    """A symbol's name has capitals only if it stood between bars, which swap its case."""
    return capitals.get(name) or (name if name == name.lower() else swap_case(name))


def with_capitals(text: str, capitals: Mapping[str, str]) -> str:
    atoms = (
        [token for token in tokens(Source("", text)) if token.type == "ATOM"] if capitals else []
    )
    edits = [(*atom.span[1:], capitals[atom.form]) for atom in atoms if atom.form in capitals]
    return spliced(text, edits)
