"""Lisp indentation, for the pretty-printer and the formatter alike."""

from collections.abc import Iterator

# Wider than any line: the width of whatever must not be put on one.
_UNBOUNDED = 10**9
# Indentation stops this far short of the margin, so a deep tree's text grows only with its size.
_LEAST_ROOM = 24

# The operators that have a body, with how many arguments come before it.
BODY_AFTER = {
    "progn": 0,
    **dict.fromkeys(["let", "let*", "flet", "labels", "macrolet", "lambda", "block", "catch"], 1),
    **dict.fromkeys(["when", "unless", "case", "ecase", "typecase", "etypecase", "prog1"], 1),
    **dict.fromkeys(["dolist", "dotimes", "unwind-protect", "with-output-to-string"], 1),
    **dict.fromkeys(
        ["defvar", "defparameter", "defconstant", "defstate", "handler-case", "defworld"], 1
    ),
    **dict.fromkeys(["defun", "defmacro", "destructuring-bind", "multiple-value-bind"], 2),
    **dict.fromkeys(["defprimitive", "do", "do*"], 2),
}
_LOOP_WORDS = (
    "for as with repeat while until do collect append nconc sum count maximize minimize "
    "when unless if else always never thereis initially finally return"
)
_LOOP_CLAUSE = frozenset(_LOOP_WORDS.split())


class Box:
    """An atom, a comment, or a list whose `text` is its opening parenthesis with any prefixes."""

    __slots__ = ("children", "is_comment", "is_function", "newlines", "text", "width")

    def __init__(self, text: str, newlines: int) -> None:
        self.text = text
        self.newlines = newlines
        self.children: list[Box] | None = None
        self.is_comment = False
        self.is_function = False
        self.width = _UNBOUNDED if "\n" in text else len(text)

    @property
    def operator(self) -> str:
        head = self.children[0] if self.children else None
        return head.text.lower() if head and head.children is None else ""


class Outline:
    """Gathers a stream of the grammar's terminals into boxes."""

    def __init__(self) -> None:
        self.forms: list[Box] = []
        self._open: list[Box] = []
        self._siblings = [self.forms]
        self._prefix: list[str] = []
        self._newlines = 0

    def add(self, kind: str, text: str, newlines: int = 0) -> None:
        """Take the next terminal, which came after this many line ends in its source."""
        self._newlines = max(self._newlines, newlines)
        if kind == "CLOSE":
            self._siblings.pop()
            _measure(self._open.pop())
            self._newlines = 0
        elif kind in ("PREFIX", "DOT"):
            self._prefix.append(". " if kind == "DOT" else text)
        elif kind.endswith("COMMENT"):
            box = self._append(text)
            box.is_comment, box.width = True, _UNBOUNDED
        else:
            gap = " " if text.startswith("@") and self._prefix[-1:] == [","] else ""
            box = self._append("".join(self._prefix) + gap + text)
            self._prefix.clear()
            if kind == "OPEN":
                box.children = []
                self._open.append(box)
                self._siblings.append(box.children)

    def _append(self, text: str) -> Box:
        box = Box(text, self._newlines)
        self._newlines = 0
        self._siblings[-1].append(box)
        return box


def _measure(box: Box) -> None:
    children = box.children or []
    box.width += sum(child.width for child in children) + max(len(children), 1)
    operator = box.operator
    if operator in ("flet", "labels", "macrolet") and len(children) > 1:
        for definition in children[1].children or []:
            definition.is_function = True
    if (
        (operator in ("defun", "defmacro") and len(children) > 3)
        or (operator == "cond" and len(children) > 2)
        or (operator == "if" and any(child.operator == "if" for child in children[2:]))
    ):
        box.width = _UNBOUNDED


class _Page:
    """Text being written, and the column that it has reached."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.deepest = max(width - _LEAST_ROOM, width // 2)
        self.pieces: list[str] = []
        self.column = 0

    def put(self, text: str) -> None:
        self.pieces.append(text)
        line_end = text.rfind("\n")
        self.column = self.column + len(text) if line_end < 0 else len(text) - line_end - 1

    def new_line(self, indent: int, blank: bool = False) -> None:
        self.put(("\n\n" if blank else "\n") + " " * min(indent, self.deepest))

    def fits(self, box: Box, closers: int) -> bool:
        return self.column + box.width + min(closers, _LEAST_ROOM // 2) <= self.width


def lay_out(root: Box, width: int) -> str:
    """The box's text, with each list on one line where it fits and indented where not."""
    page = _Page(width)
    waiting: list[Iterator[tuple[Box, int]]] = [iter([(root, 0)])]
    while waiting:
        for box, closers in waiting[-1]:
            page.put(box.text)
            if box.children is not None:
                flat = page.fits(box, closers - len(box.text))
                waiting.append(_flat(box, page) if flat else _broken(box, closers, page))
                break
        else:
            waiting.pop()
    return "".join(page.pieces)


def _flat(box: Box, page: _Page) -> Iterator[tuple[Box, int]]:
    for index, child in enumerate(box.children or []):
        if index:
            page.put(" ")
        yield child, 0
    page.put(")")


def _broken(box: Box, closers: int, page: _Page) -> Iterator[tuple[Box, int]]:
    """Place each child in turn, handing it back to be written with the closers that follow it."""
    children = box.children or []
    inside = page.column
    on_first_line, hanging, body = _style(box, inside, page)
    filled = all(child.children is None for child in children)
    is_plist = box.operator.startswith(":") and _is_property_list(children)
    if is_plist:
        hanging = body = inside
    position, after_comment = 0, False
    for index, child in enumerate(children):
        following = closers + 1 if index == len(children) - 1 else 0
        indent = hanging if position <= on_first_line else body
        if child.is_comment and child.newlines == 0 and not after_comment:
            page.put(" " if index else "")
        elif child.is_comment or after_comment:
            page.new_line(indent if position else inside, blank=child.newlines > 1 and index > 0)
        elif position == 0:
            if page.column > page.width:
                page.new_line(inside)
        elif is_plist and position % 2:
            page.put(" ")
        elif is_plist:
            page.new_line(indent)
        elif (position <= on_first_line and (position == 1 or page.fits(child, following + 1))) or (
            (filled or _continues(box, position, index)) and page.fits(child, following + 1)
        ):
            page.put(" ")
        else:
            page.new_line(indent, blank=child.newlines > 1)
        yield child, following
        after_comment = child.is_comment
        position += not child.is_comment
    if after_comment:
        page.new_line(body)
    page.put(")")


def _is_property_list(children: list[Box]) -> bool:
    """Whether they are two or more pairs of a keyword and a value, and not only keywords."""
    is_key = [child.text.startswith(":") for child in children if not child.is_comment]
    return len(is_key) > 2 and len(is_key) % 2 == 0 and all(is_key[::2]) and not all(is_key)


def _style(box: Box, inside: int, page: _Page) -> tuple[int, int, int]:
    """How many arguments share the operator's line, their indent, and the indent of the rest."""
    operator = box.operator
    if box.is_function or operator in BODY_AFTER:
        count = 1 if box.is_function else BODY_AFTER[operator]
        return (count if inside < page.deepest else 0), inside + 3, inside + 1
    if operator == "in-world" and any(c.operator == "defworld" for c in box.children or []):
        return 1, inside + 1, inside + 1
    aligned = inside + len(operator) + 1
    if not operator or operator[0] in '";#0123456789' or aligned > page.deepest:
        return 0, inside, inside
    return 1, aligned, aligned


def _continues(box: Box, position: int, index: int) -> bool:
    """Whether a child belongs with the one before: in a loop clause, an assignment or a keyword."""
    before, child = (box.children or [])[index - 1 : index + 1]
    if box.operator == "loop":
        is_word = before.children is None or child.children is None
        return is_word and child.text.lower() not in _LOOP_CLAUSE
    if box.operator in ("setf", "setq"):
        return position % 2 == 0
    return before.text.startswith((":", "&")) and not child.text.startswith(":")
