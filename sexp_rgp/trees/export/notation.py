"""How mathematics is spelled: in plain text, and in LaTeX that MathJax reads too."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import ClassVar, NamedTuple

from sexp_rgp.operators import ANY, ATOM, COMPARISON, LOGIC, NEGATION, PRODUCT, SIGN, SUM
from sexp_rgp.syntax.wording import printable


class Phrase(NamedTuple):
    """Some mathematics, in the pieces between which a line may break."""

    pieces: tuple[str, ...]
    precedence: int = ATOM

    @property
    def text(self) -> str:
        return " ".join(self.pieces)


def phrase(text: str, precedence: int = ATOM) -> Phrase:
    return Phrase((text,), precedence)


class Equation(NamedTuple):
    left: str
    rows: list[tuple[str, str]]  # with cases, each value and its test; else each line and ""
    is_cases: bool = False
    remark: str = ""


class Infix:
    line_width, part_width = 66, 44  # of an equation's right side, and of a part with no name
    relations: ClassVar[Mapping[str, str]] = {"/=": "!=", "eql": "="}
    # An operator that is not here is written as a call.
    templates: ClassVar[Mapping[str, str]] = {"abs/1": "|{0}|"}
    synonyms: ClassVar[Mapping[str, str]] = {"signum/1": "sign", "atan/2": "atan2", "log/1": "ln"}

    def name(self, base: str, number: int = 0) -> str:
        text = f"{base}_{number}" if number else base
        return text if text.isidentifier() else json.dumps(printable(text), ensure_ascii=False)

    def words(self, text: str) -> str:
        return printable(text)

    def number(self, text: str) -> Phrase:
        return phrase(re.sub(r"e\+?(-?)0*", r"e\1", text), SIGN if text[0] == "-" else ATOM)

    def at(self, name: str, step: str) -> str:
        return f"{name}[{step}]"

    def call(self, name: str, arguments: Sequence[Phrase]) -> Phrase:
        return phrase(name + self.bracketed(", ".join(one.text for one in arguments)))

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def length(self, text: str) -> int:
        return len(text)

    def operation(self, operator: str, parts: Sequence[Phrase]) -> Phrase:
        key = f"{operator}/{len(parts)}"
        if operator in ("+", "-"):
            return self._sum(operator, parts)
        if operator == "*":
            return self._product(parts)
        if operator == "/":
            first, *others = parts if parts[1:] else [phrase("1"), *parts]
            return self._quotient(first, self._product(others))
        if operator == "expt":
            return self._power(*parts)
        if operator in ("and", "or"):
            # People do not all agree that `and` binds more tightly, so a mixture gets brackets.
            head, *rest = (self._within(part, NEGATION) for part in parts)
            return Phrase((head, *(f"{self._connective(operator)} {t}" for t in rest)), LOGIC)
        if operator == "not":
            return phrase(f"{self._connective('not')} {self._within(parts[0], SUM)}", NEGATION)
        if operator in ("<", "<=", ">", ">=", "=", "/=", "eql"):
            sign = self.relations.get(operator, operator)
            return phrase(f" {sign} ".join(self._within(p, SUM) for p in parts), COMPARISON)
        if key in self.templates and not any("|" in part.text for part in parts):
            return phrase(self.templates[key].format(*(part.text for part in parts)))
        return self.call(self._function(self.synonyms.get(key, operator)), parts)

    def _within(self, part: Phrase, precedence: int) -> str:
        return part.text if part.precedence >= precedence else self.bracketed(part.text)

    def _unsigned(self, part: Phrase, precedence: int) -> str:
        """For a place just after another sign."""
        return self._within(part, ATOM + 1 if part.text.startswith("-") else precedence)

    def _sum(self, operator: str, parts: Sequence[Phrase]) -> Phrase:
        first, *others = parts
        if not others:
            return (
                first if operator == "+" else phrase(f"-{self._unsigned(first, PRODUCT)}", PRODUCT)
            )
        pieces = list(first.pieces) if first.precedence >= SUM else [self.bracketed(first.text)]
        for part in others:
            text = self._within(part, SUM if operator == "+" else PRODUCT)
            is_minus = text.startswith("-") != (operator == "-")
            pieces.append(f"{'-' if is_minus else '+'} {text.removeprefix('-')}")
        return Phrase(tuple(pieces), SUM)

    def _product(self, parts: Sequence[Phrase]) -> Phrase:
        factors = []
        for part, run in groupby(parts):
            count = len(list(run))
            is_power = count > 1 and "choice" not in part.text  # each choice is made afresh
            factors += [self._power(part, phrase(str(count)))] if is_power else [part] * count
        if not factors[1:]:
            return factors[0]
        text = self._within(factors[0], PRODUCT)
        for place, factor in enumerate(factors[1:]):
            right = self._unsigned(factor, PRODUCT)
            text += self._times(factors[place].text, right) + right
        return phrase(text, PRODUCT)

    def _times(self, left: str, right: str) -> str:
        return " * "

    def _quotient(self, top: Phrase, bottom: Phrase) -> Phrase:
        return phrase(f"{self._within(top, PRODUCT)} / {self._unsigned(bottom, SIGN)}", PRODUCT)

    def _power(self, base: Phrase, power: Phrase) -> Phrase:
        return phrase(f"{self._within(base, ATOM)}^{self._within(power, ATOM)}", SIGN)

    def _connective(self, word: str) -> str:
        return word

    def _function(self, name: str) -> str:
        return name

    def lines(self, equation: Equation) -> list[str]:
        left, rows, is_cases, remark = equation
        lines = [value for value, _ in rows]
        if is_cases:
            width = max(map(len, lines))
            words = _case_words(len(rows))
            lines = [
                f"{v:{width}}  {w} {t}".rstrip() for w, (v, t) in zip(words, rows, strict=True)
            ]
        lines[-1] += f"  ({remark})" if remark else ""
        return [f"{left} = {lines[0]}", *(" " * (len(left) + 3) + line for line in lines[1:])]

    def document(self, results: Sequence[Equation], terms: Sequence[Equation]) -> str:
        lines = [line for equation in results for line in self.lines(equation)]
        lines += ["where"] if terms else []
        lines += [f"  {line}" for equation in terms for line in self.lines(equation)]
        return "\n".join(lines) + "\n"


def _case_words(count: int) -> list[str]:
    return ["if", *["else if"] * (count - 2), "otherwise"]


_ACCENTS = {
    "\u0300": "grave",
    "\u0301": "acute",
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0308": "ddot",
}
_SIGNS = {sign: f"\\{sign}" for sign in "#$%&_{} "} | {
    sign: f"{{{sign}}}" for sign in "!()*+,./:;<=>?@[]|"
}
_SIGNS |= {"-": r"\text{-}", "\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho"
_GREEK += " varsigma sigma tau upsilon phi chi psi omega"
_SIGNS |= {
    chr(0x3B1 + place): "o" if letter == "omicron" else f"{{\\{letter}}}"
    for place, letter in enumerate(_GREEK.split())
}


def _escaped(text: str) -> str:
    """For mathematics mode, where TeX and MathJax agree. What the fonts lack is given by number."""

    def escape(character: str) -> str:
        decomposed = unicodedata.normalize("NFD", character)
        letter, marks = decomposed[0], decomposed[1:]
        if letter.isascii() and letter.isalnum() and not marks:
            return letter
        if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
            return f"\\{_ACCENTS[marks]}{{{letter}}}"
        return _SIGNS.get(character) or f"\\text{{[U+{ord(character):04X}]}}"

    return "".join(map(escape, text))


class Latex(Infix):
    line_width, part_width = 48, 34
    relations: ClassVar[Mapping[str, str]] = {"<=": r"\le", ">=": r"\ge", "/=": r"\ne", "eql": "="}
    templates: ClassVar[Mapping[str, str]] = {
        "abs/1": r"\left\lvert {0} \right\rvert",
        "sqrt/1": r"\sqrt{{{0}}}",
        "floor/1": r"\left\lfloor {0} \right\rfloor",
        "ceiling/1": r"\left\lceil {0} \right\rceil",
    }

    def name(self, base: str, number: int = 0) -> str:
        text = base if re.fullmatch("[A-Za-z]", base) else f"\\mathit{{{_escaped(base)}}}"
        return f"{text}_{{{number}}}" if number else text

    def words(self, text: str) -> str:
        is_plain = re.fullmatch(r"[A-Za-z0-9 ';]+(-[A-Za-z0-9 ]+)*", text)
        return f"\\text{{{text}}}" if is_plain else f"\\mathrm{{{_escaped(text)}}}"

    def number(self, text: str) -> Phrase:
        digits, _, exponent = text.partition("e")
        if exponent:
            return phrase(f"{digits} \\times 10^{{{int(exponent)}}}", PRODUCT)
        spelled = r"\pi" if text == "pi" else text
        return phrase(spelled, SIGN if text[0] == "-" else ATOM)

    def at(self, name: str, step: str) -> str:
        return f"{name}[{step.replace('t0', 't_0')}]"

    def bracketed(self, text: str) -> str:
        return f"\\left({text}\\right)" if r"\frac" in text else f"({text})"

    def length(self, text: str) -> int:
        shown = re.sub(r"\\(mathit|operatorname|text|left|right|,)|[{} ]", "", text)
        return len(re.sub(r"\\[a-z]+", "x", shown))

    def _times(self, left: str, right: str) -> str:
        is_coefficient = re.match(r"-?\d", left) and not re.match(r"\d|\\frac", right)
        return r" \, " if is_coefficient else r" \cdot "

    def _quotient(self, top: Phrase, bottom: Phrase) -> Phrase:
        return phrase(f"\\frac{{{top.text}}}{{{bottom.text}}}", SIGN)

    def _power(self, base: Phrase, power: Phrase) -> Phrase:
        return phrase(f"{{{self._within(base, ATOM)}}}^{{{self._within(power, ANY)}}}", SIGN)

    def _connective(self, word: str) -> str:
        return r"\text{not }" if word == "not" else f"\\text{{ {word} }}"

    def _function(self, name: str) -> str:
        return f"\\operatorname{{{name}}}"

    def lines(self, equation: Equation) -> list[str]:
        left, rows, is_cases, remark = equation
        if is_cases:
            cases = zip(_case_words(len(rows)), rows, strict=True)
            body = " \\\\\n".join(f"    {v} & \\text{{{w} }} {t}".rstrip() for w, (v, t) in cases)
            return [f"{left} &= \\begin{{cases}}\n{body}\n  \\end{{cases}}"]
        first, *rest = (value for value, _ in rows)
        lines = [f"{left} &= {first}", *(f"&\\quad {{}} {line}" for line in rest)]
        lines[-1] += f" \\quad \\text{{({remark.replace('t0', '$t_0$')})}}" if remark else ""
        return lines

    def document(self, results: Sequence[Equation], terms: Sequence[Equation]) -> str:
        lines = [line for equation in results for line in self.lines(equation)]
        first_term = len(lines)
        lines += [line for equation in terms for line in self.lines(equation)]
        if terms:
            lines[first_term] = f"\\text{{where}} \\quad {lines[first_term]}"
        body = " \\\\\n".join(f"  {line}" for line in lines)
        return f"\\begin{{align*}}\n{body}\n\\end{{align*}}\n"
