"""The formatter. It changes only white space, so comments and spellings stay as written."""

from sexp_rgp.syntax.layout import Outline, lay_out
from sexp_rgp.syntax.reader import collector_paused, read_all, tokens
from sexp_rgp.syntax.source import Source


def format_source(source: Source, width: int = 88) -> str:
    """The source, indented. Text that does not read is refused, as the reader refuses it."""
    read_all(source)
    outline, end = Outline(), 0
    with collector_paused():
        for token in tokens(source):
            text = token.form.rstrip() if token.type == "LINE_COMMENT" else token.form
            outline.add(token.type, text, source.text.count("\n", end, token.span.start))
            end = token.span.end
    pieces = []
    for node in outline.forms:
        is_remark = node.is_comment and node.newlines == 0
        pieces += [
            " " if is_remark else "\n\n" if node.newlines > 1 else "\n",
            lay_out(node, width),
        ]
    return "".join(pieces[1:]) + "\n" * bool(pieces)
