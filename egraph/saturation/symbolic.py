"""The egglog instance of the algebra: a word is an expression over big integers.

Widths are expressions too, so that one egglog rule serves every width.
"""

from __future__ import annotations

import re

from eqcombine.frontend.semantics.algebra import Word


class UnsupportedError(Exception):
    """egglog's primitives cannot compute this; the extractor folds it instead."""


class Script:
    """Names each distinct primitive call once, in the order of first use.

    egglog takes time quadratic in a rule's calls to type it, so they are kept few.
    """

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._emitted = 0
        self._tests: dict[tuple[str, bool], list[str]] = {}

    def call(self, *words: object) -> str:
        return self.names.setdefault(f"({' '.join(map(str, words))})", f"e{len(self.names)}")

    def tests(self, bit: str, truth: bool = True) -> list[str]:
        """Query atoms that hold where a bit has this truth value, if possible without computing
        it."""
        relation = "!=" if truth else "value-eq"
        return self._tests.get((bit, truth)) or [f"({relation} {bit} {self.number(0)})"]

    def means(self, bit: str, truth: bool, tests: list[str]) -> None:
        self._tests.setdefault((bit, truth), tests)

    def number(self, value: int) -> str:
        return (
            self.call("bigint", value)
            if abs(value) < 1 << 62
            else self.call("from-string", f'"{value}"')
        )

    def pruned(self, query: str, actions: str) -> tuple[str, str]:
        """A rule's two halves, with unused calls removed and those that are used once inlined."""
        for call, name in reversed(self.names.items()):
            mention, fact = re.compile(rf"\b{name}\b"), f"(= {name} {call})"
            if len(mention.findall(query + actions)) > 2:
                continue
            if fact not in query:
                actions = mention.sub(call, actions.replace(f"(let {name} {call})", ""))
            # A call that fails ends a query, but aborts an action, so it may not move into one.
            elif not mention.search(actions):
                query = mention.sub(call, query.replace(fact, ""))
        return query, actions

    def flush(self, keyword: str) -> list[str]:
        """The calls not yet emitted, as `=` facts or `let` actions."""
        pending = list(self.names.items())[self._emitted :]
        self._emitted = len(self.names)
        return [f"({keyword} {name} {call})" for call, name in pending]


class Symbolic(Word):
    __slots__ = ("bits", "script", "text")

    def __init__(self, script: Script, text: str, bits: str) -> None:
        self.script = script
        self.text = text
        self.bits = bits
        """The width, as an i64 expression."""

    @property
    def width(self) -> int:  # type: ignore[override]
        raise UnsupportedError

    def _word(self, *call: object, bits: str = "") -> Symbolic:
        return Symbolic(self.script, self.script.call(*call), bits or self.bits)

    def _power(self, exponent: str) -> str:
        return self.script.call("<<", self.script.number(1), exponent)

    def _wrapped(self, text: str) -> Symbolic:
        return self._word("&", text, self.const(-1).text)

    def const(self, value: int, width: int = 0) -> Symbolic:
        bits = str(width or self.bits)
        if bits.isdigit():
            return Symbolic(self.script, self.script.number(value % (1 << int(bits))), bits)
        word = Symbolic(self.script, self.script.number(abs(value)), bits)
        if value == -1:
            return word._word("-", word._power(word.bits), word.text)
        return word if value in (0, 1) else word._wrapped(self.script.number(value))

    def __add__(self, other: Symbolic) -> Symbolic:
        return self._wrapped(self.script.call("+", self.text, other.text))

    def __sub__(self, other: Symbolic) -> Symbolic:
        return self._wrapped(self.script.call("-", self.text, other.text))

    def __mul__(self, other: Symbolic) -> Symbolic:
        return self._wrapped(self.script.call("*", self.text, other.text))

    def __and__(self, other: Symbolic) -> Symbolic:
        return self._logic("&", other, True)

    def __or__(self, other: Symbolic) -> Symbolic:
        return self._logic("|", other, False)

    def __xor__(self, other: Symbolic) -> Symbolic:
        if other.text == self.script.number(0):
            return self
        return self._word("^", self.text, other.text)

    def _logic(self, primitive: str, other: Symbolic, truth: bool) -> Symbolic:
        """On single bits, the result is `truth` only if both operands are."""
        word, script = self._word(primitive, self.text, other.text), self.script
        if self.bits == "1":
            both = script.tests(self.text, truth) + script.tests(other.text, truth)
            script.means(word.text, truth, both)
        return word

    def _decided(self, if_true: list[str], if_false: list[str]) -> Symbolic:
        self.script.means(self.text, True, if_true)
        self.script.means(self.text, False, if_false)
        return self

    def _factor(self, amount: Symbolic) -> str:
        """2 to the `amount`. egglog shifts only by an i64, but raises fractions to any power."""
        call, one = self.script.call, self.script.number(1)
        exponent = call("bigrat", call("min", amount.text, self.size().text), one)
        return call("numer", call("pow", call("bigrat", self.script.number(2), one), exponent))

    def shl(self, amount: Symbolic) -> Symbolic:
        return self._wrapped(self.script.call("*", self.text, self._factor(amount)))

    def lshr(self, amount: Symbolic) -> Symbolic:
        return self._word("/", self.text, self._factor(amount))

    def _divided(self, primitive: str, other: Symbolic, by_zero: Symbolic) -> Symbolic:
        divisor = self.script.call("max", other.text, self.script.number(1))
        return other.is_zero().choose(by_zero, self._word(primitive, self.text, divisor))

    def udiv(self, other: Symbolic) -> Symbolic:
        return self._divided("/", other, self.const(-1))

    def urem(self, other: Symbolic) -> Symbolic:
        return self._divided("%", other, self)

    def ne(self, other: Symbolic) -> Symbolic:
        word = self._word("min", (self ^ other).text, self.script.number(1), bits="1")
        pair = f"{self.text} {other.text}"
        return word._decided([f"(!= {pair})"], [f"(value-eq {pair})"])

    def eq(self, other: Symbolic) -> Symbolic:
        return ~self.ne(other)

    def __invert__(self) -> Symbolic:
        if self.bits != "1":
            return self ^ self.const(-1)
        tests = self.script.tests
        return (self ^ self.const(1))._decided(tests(self.text, False), tests(self.text))

    def ult(self, other: Symbolic) -> Symbolic:
        call = self.script.call
        borrow = call(">>", call("-", self.text, other.text), self.bits)
        word = self._word("&", borrow, self.script.number(1), bits="1")
        pair = f"{self.text} {other.text}"
        return word._decided([f"(< {pair})"], [f"(>= {pair})"])

    def choose(self, if_true: Symbolic, if_false: Symbolic) -> Symbolic:
        call = self.script.call
        gap = call("*", self.text, call("-", if_true.text, if_false.text))
        return if_true._word("+", if_false.text, gap)

    def resize(self, like: Symbolic) -> Symbolic:
        return self if like.bits == self.bits else like._wrapped(self.text)

    def size(self) -> Symbolic:
        return self._word("bigint", self.bits)

    def doubled(self) -> Symbolic:
        return Symbolic(self.script, self.text, self.script.call("*", self.bits, 2))

    def sign_bit(self) -> Symbolic:
        return Symbolic(self.script, self._power(self.script.call("-", self.bits, 1)), self.bits)

    def ctlz(self) -> Symbolic:
        return self._word("-", self.size().text, self.script.call("bits", self.text))

    def least_normal(self) -> Symbolic:
        """Half, float and double have 5, 8 and 11 exponent bits: 3 log2(width) - 7."""
        call = self.script.call
        mantissa = call("-", call("+", self.bits, 6), call("*", 3, call("log2", self.bits)))
        return Symbolic(self.script, self._power(call("max", mantissa, 0)), self.bits)

    def compute(self, name: str, *others: Symbolic) -> Symbolic:
        raise UnsupportedError

    def convert(self, name: str, like: Symbolic) -> Symbolic:
        raise UnsupportedError
