"""The single steps that the rules can take from a row."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from eqcombine.egraph.analysis.transfer import proved_flags
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.language.rule import Rule
from eqcombine.egraph.saturation.schema import SIGNATURES
from eqcombine.egraph.unit import Node, Saturated, Unit
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, splat
from eqcombine.worklist.matching import results
from eqcombine.worklist.rulebook import Role, Rulebook

ANALYSIS = "analysis"
"""The name of a step that no rule or normal form took."""

_MAX_SPELLINGS = 4
_MAX_USERS = 16
_MAX_NESTING = 12
_CLEANED_DEPTH = 3
_CONSTANT = frozenset({"const"})


class Step(NamedTuple):
    name: str
    result: int
    rule: Rule | None = None
    """None for an analysis or a normal form."""
    inner: Sequence[int] = ()
    """The nodes that the rule matched below its root."""

    @property
    def is_one_way(self) -> bool:
        return self.rule is not None and self.rule.one_way


class Rewriter:
    def __init__(self, book: Rulebook, dag: Canonical) -> None:
        self.book, self.dag = book, dag
        self.held: dict[int, Flags] = {}
        """Flags that are facts, or that rules have granted."""
        self._equalities: dict[int, list[Step]] = {}
        self._spellings: dict[int, list[int]] = {}
        self._simplified: dict[int, int] = {}
        self._users: dict[int, list[int]] = {}
        self._indexed = self._nesting = 0

    def learn(self, unit: Unit) -> None:
        """Take in a unit's flags, and what the normal forms found in it."""
        self.held |= unit.flags
        for name, row, other in unit.equalities:
            self._equalities.setdefault(row, []).append(Step(name, other))
            self._equalities.setdefault(other, []).append(Step(name, row))

    def steps(self, row: int) -> Iterator[Step]:
        """In the order in which to try them. The last only spells the row afresh."""
        if (value := self.value(row)) is not None:
            yield Step(ANALYSIS, self.dag.const(self.dag.rows[row].type, value))
            return
        for each in self.spellings(row):
            yield from self._by_rules(each, None)
        for step in self._equalities.get(row, ()):
            yield step._replace(result=self._cleaned(step.result, _CLEANED_DEPTH))
        yield Step(ANALYSIS, row)

    def steps_within(
        self, row: int, is_hidden: Callable[[int], bool], depth: int
    ) -> Iterator[Step]:
        """The steps from a row, and from the rows under it that are no instruction of their own:
        the `==` in a `!=`, a GEP's offset, the lower selects of a phi."""
        op, type_, args, _, loose = self.dag.rows[row]
        for step in self.steps(row):
            yield step
            result = self.dag.rows[step.result]
            negates = step.rule and step.result != row and result.op == "not" and type_.is_bool
            if negates and is_hidden(result.args[0]):
                for more in self.steps(result.args[0]):
                    yield step._replace(result=self.node("not", type_, [more.result]))
        if not depth or loose or not self.is_node(row):
            return
        for place, arg in enumerate(args):
            if self.is_node(arg) and is_hidden(arg):
                for step in self.steps_within(arg, is_hidden, depth - 1):
                    if step.result != arg and not step.is_one_way:
                        operands = [*args[:place], step.result, *args[place + 1 :]]
                        yield step._replace(result=self.node(op, type_, operands))

    def _by_rules(self, row: int, role: Role | None) -> Iterator[Step]:
        if not self.is_node(row):
            return
        op, _, args, _, _ = self.dag.rows[row]
        outline = tuple([self._outline(arg, role is not Role.RESPELLS) for arg in args])
        for entry in self.book.candidates(op, outline, role):
            for result, binding in results(entry, row, self):
                inner = [each for part, each in binding.items() if part.is_node and each != row]
                yield Step(entry.name, result, entry.rule, inner)

    def _outline(self, row: int, deep: bool) -> frozenset[str]:
        if self.value(row) is not None:
            return _CONSTANT
        return frozenset([self.dag.rows[each].op for each in self.spellings(row)] if deep else ())

    def is_node(self, row: int) -> bool:
        """Whether rules can see into it."""
        rows = self.dag.rows
        op, type_, args, _, _ = rows[row]
        return op in SIGNATURES and (op != "bitcast" or type_.lanes == rows[args[0]].type.lanes)

    def value(self, row: int) -> int | None:
        dag = self.dag
        return dag.known[row].value if dag.rows[row].type.kind is Kind.INT else dag.values.get(row)

    def flags(self, row: int) -> Flags:
        op, type_, args, _, loose = self.dag.rows[row]
        known = tuple([self.dag.known[arg] for arg in args])
        return loose or self.held.get(row, NO_FLAGS) | proved_flags(op, type_.bits, known)

    def spellings(self, row: int) -> Sequence[int]:
        """The row, and the other single nodes that it is equal to."""
        found = self._spellings.get(row)
        if found is None:
            found = self._spellings[row] = [row]
            for each in found if not self.dag.rows[row].flags else ():
                for step in self._by_rules(each, Role.RESPELLS):
                    if step.result not in found and len(found) < _MAX_SPELLINGS:
                        found.append(step.result)
        return found

    def users(self, row: int) -> Sequence[int]:
        rows = self.dag.rows
        for user in range(self._indexed, len(rows)):
            for arg in rows[user].args:
                self._users.setdefault(arg, []).append(user)
        self._indexed = len(rows)
        return self._users.get(row, [])[:_MAX_USERS]

    def node(self, op: str, type_: Type, args: Sequence[int], flags: Flags = NO_FLAGS) -> int:
        """A new node, or the operand or constant that it simplifies to at once."""
        row = self.dag.node(op, type_, *args)
        if flags and self.dag.rows[row].op == op:
            self.held[row] = self.held.get(row, NO_FLAGS) | flags
        if row not in self._simplified and self._nesting < _MAX_NESTING:
            self._nesting += 1
            self._simplified[row] = row
            self._simplified[row] = self._simplify(row)
            self._nesting -= 1
        return self._simplified.get(row, row)

    def _simplify(self, row: int) -> int:
        op, type_, args, _, loose = self.dag.rows[row]
        if constant := self._constant(row):
            return self.dag.constant(type_, constant.imm)
        if loose or not self.is_node(row):
            return row
        constants = [constant for arg in args if (constant := self._constant(arg))]
        foldable = len(constants) == len(args) and op not in ("splat", "ptradd")
        if foldable and (constant := fold(op, type_, constants, total=True)):
            return self.dag.constant(type_, constant.imm)
        return next((step.result for step in self._by_rules(row, Role.SIMPLIFIES)), row)

    def _cleaned(self, row: int, depth: int) -> int:
        """A normal form's result, with its new nodes simplified as a rule's would be."""
        op, type_, args, _, loose = self.dag.rows[row]
        if not depth or loose or not self.is_node(row):
            return row
        return self.node(op, type_, [self._cleaned(arg, depth - 1) for arg in args])

    def _constant(self, row: int) -> Constant | None:
        value = self.value(row)
        return None if value is None else splat(self.dag.rows[row].type, value)

    def describe(self, row: int, graph: Saturated) -> list[int]:
        """Enter a row into a graph, as a class that holds only its spellings, so that extraction
        can write it as instructions. Returns the rows that those read."""
        rows, nodes = self.dag.rows, graph.nodes.setdefault(row, [])
        if rows[row].type.kind is Kind.POINTER:
            graph.pointer_bits = rows[row].type.bits
        if constant := self._constant(row):
            graph.constants[row] = constant
            return []
        read: list[int] = []
        for each in self.spellings(row):
            op, type_, args, _, loose = rows[each]
            if self.is_node(each) and not loose and row not in args:
                nodes.append(Node(op, type_, args))
                graph.flags[row, op, args] = self.flags(each)
                read += args
        return read
