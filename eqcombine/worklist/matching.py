"""Matching one rule on canonical nodes, and building its right side."""

from collections.abc import Iterator, Sequence
from typing import Protocol, cast

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.language.computed import computed, flag_holds
from eqcombine.egraph.language.patterns import Pattern, Sort, exists_at
from eqcombine.egraph.language.rule import Rule
from eqcombine.egraph.language.soundness import is_proved_at
from eqcombine.egraph.language.typings import FREE_WIDTH, free_sorts, scalar_of
from eqcombine.egraph.matching import Binding, Matcher
from eqcombine.frontend import ops, types
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.operations import FAST_MATH
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS, Flags
from eqcombine.worklist.rulebook import Entry

_ZERO = Samples.of([0], 1)


class Terms(Protocol):
    """What a rule may ask of the nodes."""

    dag: Canonical

    def value(self, node: int) -> int | None: ...
    def flags(self, node: int) -> Flags: ...
    def spellings(self, node: int) -> Sequence[int]: ...
    def users(self, node: int) -> Sequence[int]: ...
    def node(self, op: Opcode, type_: Type, args: Sequence[int], flags: Flags) -> int: ...


def results(entry: Entry, node: int, terms: Terms) -> Iterator[tuple[int, Binding]]:
    """The right side for each way in which a rule matches at a node, with what it matched."""
    rule = entry.rule
    matcher = _Matcher(rule, terms)
    if not matcher.has_flags(rule.left, node):
        return
    for left in matcher.match_operands(rule.left, terms.dag.nodes[node].args, {rule.left: node}):
        for binding in matcher.conditions([*rule.existing, *rule.guards], left):
            match = _Match(entry, terms, binding)
            result = match.build(rule.right) if match.holds() else None
            if result is not None and match.may_fire():
                yield result, binding


class _Matcher(Matcher):
    """It tries each spelling of a node. Types and constants are left to `_Match`."""

    def __init__(self, rule: Rule, terms: Terms) -> None:
        self.rule, self.terms, self.nodes = rule, terms, terms.dag.nodes

    def operands(self, pattern: Pattern, node: int) -> Iterator[Sequence[int]]:
        for each in self.terms.spellings(node):
            op, _, args, _, fast_math, _ = self.nodes[each]
            is_visible = not fast_math or pattern in self.rule.required
            if op == pattern.op and is_visible and self.has_flags(pattern, each):
                yield args

    def has_flags(self, pattern: Pattern, node: int) -> bool:
        required = self.rule.required.get(pattern)
        return not required or required <= self.terms.flags(node)

    def is_constant(self, pattern: Pattern, node: int) -> bool:
        return self.terms.value(node) is not None

    def are_equal(self, a: int, b: int) -> bool:
        return a == b or self.terms.spellings(a)[-1] in self.terms.spellings(b)

    def conditions(self, patterns: Sequence[Pattern], binding: Binding) -> Iterator[Binding]:
        """Extends a binding by the terms that must exist and the guards that must be known."""
        patterns = [each for each in patterns if not each.constant]
        if not patterns:
            yield binding
            return
        term, is_guard = patterns[0], patterns[0] in self.rule.guards
        negated = is_guard and term.op == ops.NOT
        term = term.args[0] if negated else term
        for node in self._near(term, binding):
            if not is_guard or self.terms.value(node) == (not negated):
                for more in self.match(term, node, binding):
                    yield from self.conditions(patterns[1:], more)

    def _near(self, pattern: Pattern, binding: Binding) -> Sequence[int]:
        """The nodes that could match, found from an operand that is bound."""
        if pattern in binding:
            return [binding[pattern]]
        for arg in pattern.args:
            if not arg.constant and (nodes := self._near(arg, binding)):
                return [user for node in nodes for user in self.terms.users(node)]
        return ()


class _Match:
    def __init__(self, entry: Entry, terms: Terms, binding: Binding) -> None:
        self.entry, self.rule, self.terms, self.binding = entry, entry.rule, terms, binding
        self.dag = terms.dag
        self.types: dict[Sort, Type] = {}

    def holds(self) -> bool:
        rule, binding = self.rule, self.binding
        return (
            all(self._has_sort(node, part.sort) for part, node in binding.items())
            and all(
                self._width(part.args[0].sort) < 1 << self._width(part.sort)
                for part in self.entry.widths
            )
            and all(
                self._value(part) == self.terms.value(node)
                for part, node in binding.items()
                if part.constant and part.op != ops.CONSTANT
            )
            and all(self._value(guard) for guard in rule.guards if guard.constant)
            and all(
                self._has_flag(part, flag)
                for part, flags in rule.required.items()
                if part.constant
                for flag in flags - FAST_MATH
            )
        )

    def may_fire(self) -> bool:
        if not self.entry.needs_proof:
            return True
        chosen = [self._type(sort) for sort in free_sorts(self.rule)]
        return is_proved_at(self.rule, [scalar_of(each.kind, each.bits) for each in chosen])

    def build(self, pattern: Pattern) -> int | None:
        """The node for a part of the right side, or None if LLVM has no such operation."""
        flags = self.rule.granted.get(pattern, NO_FLAGS)
        if pattern in self.binding and not flags:
            return self.binding[pattern]
        type_ = self._type(pattern.sort)
        if pattern.constant:
            return self.dag.const(type_, self._value(pattern))
        args = [node for arg in pattern.args if (node := self.build(arg)) is not None]
        if len(args) < len(pattern.args):
            return None
        if not exists_at(pattern.op, type_.bits, self.dag.nodes[args[-1]].type.bits):
            return None
        return self.terms.node(pattern.op, type_, args, flags)

    def _has_sort(self, node: int, sort: Sort) -> bool:
        type_ = self.dag.nodes[node].type
        return (
            self.types.setdefault(sort, type_) is type_
            and sort.kind in (None, type_.kind)
            and sort.width in (0, type_.bits)
        )

    def _has_flag(self, constant: Pattern, flag: str) -> bool:
        args = [computed(arg, self._like, self._given) for arg in constant.args]
        holds = flag_holds(constant.op, flag, args, self._like(constant))
        return bool(_number(holds))

    def _width(self, sort: Sort) -> int:
        return self.types[sort].bits if sort in self.types else sort.width or FREE_WIDTH

    def _type(self, sort: Sort) -> Type:
        if sort in self.types:
            return self.types[sort]
        width = self._width(sort)
        scalar = types.FLOATS[width] if sort.kind is Kind.FLOAT else types.integer(width)
        return self.types[self.rule.left.sort].with_element(scalar)

    def _value(self, pattern: Pattern) -> int:
        return _number(computed(pattern, self._like, self._given))

    def _like(self, pattern: Pattern) -> Word:
        return _ZERO.const(0, self._width(pattern.sort))

    def _given(self, pattern: Pattern) -> Word:
        if pattern.op == ops.CONSTANT:
            value = self.terms.value(self.binding[pattern]) or 0
        else:
            value = getattr(self.dag.known[self.binding[pattern.args[0]]], str(pattern.imm))
        return self._like(pattern).const(int(value))


def _number(word: Word) -> int:
    return int(cast(Samples, word).array[0])
