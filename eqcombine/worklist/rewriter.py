"""The single steps that the rules can take from a node."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.analysis.transfer import proved_flags
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.language.rule import Rule
from eqcombine.egraph.unit import ENode, Saturated, Unit
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, splat
from eqcombine.worklist.matching import results
from eqcombine.worklist.rulebook import Role, Rulebook

ANALYSIS = "analysis"
"""The name of a step that no rule or normal form took."""

_CONSTANT = frozenset({ops.CONST})


class Step(NamedTuple):
    name: str
    result: int
    rule: Rule | None = None
    """The rule that took the step, or None if an analysis or a normal form did."""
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
        for name, node, other in unit.equalities:
            self._equalities.setdefault(node, []).append(Step(name, other))
            self._equalities.setdefault(other, []).append(Step(name, node))

    def steps(self, node: int) -> Iterator[Step]:
        """The steps from a node, in the order in which to try them. The last keeps the node, since
        writing it out again may give better instructions."""
        if (value := self.value(node)) is not None:
            yield Step(ANALYSIS, self.dag.const(self.dag.nodes[node].type, value))
            return
        for each in self.spellings(node):
            yield from self._by_rules(each, None)
        for step in self._equalities.get(node, ()):
            yield step._replace(result=self._cleaned(step.result, policy.WORKLIST_DEPTH))
        yield Step(ANALYSIS, node)

    def steps_within(self, node: int, operands: Container[int], depth: int) -> Iterator[Step]:
        """The steps from an instruction's node, and from the nodes between it and its `operands`,
        such as the `==` in a `!=`, a GEP's offset, or the lower selects of a phi."""
        op, type_, args, _, fast_math, _ = self.dag.nodes[node]
        for step in self.steps(node):
            yield step
            result = self.dag.nodes[step.result]
            negates = step.rule and step.result != node and result.op == ops.NOT and type_.is_bool
            if negates and result.args[0] not in operands:
                for more in self.steps(result.args[0]):
                    yield step._replace(result=self.node(ops.NOT, type_, [more.result]))
        if not depth or fast_math or not self.dag.is_operation(node):
            return
        for place, arg in enumerate(args):
            if self.dag.is_operation(arg) and arg not in operands:
                for step in self.steps_within(arg, operands, depth - 1):
                    if step.result != arg and not step.is_one_way:
                        new_args = [*args[:place], step.result, *args[place + 1 :]]
                        yield step._replace(result=self.node(op, type_, new_args))

    def _by_rules(self, node: int, role: Role | None) -> Iterator[Step]:
        if not self.dag.is_operation(node):
            return
        op, _, args = self.dag.nodes[node][:3]
        operands = tuple([self._opcodes(arg, role is not Role.RESPELLS) for arg in args])
        for entry in self.book.candidates(op, operands, role):
            for result, binding in results(entry, node, self):
                inner = [each for part, each in binding.items() if part.is_node and each != node]
                yield Step(entry.name, result, entry.rule, inner)

    def _opcodes(self, node: int, deep: bool) -> frozenset[Opcode]:
        if self.value(node) is not None:
            return _CONSTANT
        return frozenset([self.dag.nodes[each].op for each in self.spellings(node)] if deep else ())

    def value(self, node: int) -> int | None:
        is_integer = self.dag.nodes[node].type.kind is Kind.INT
        return self.dag.known[node].value if is_integer else self.dag.values.get(node)

    def flags(self, node: int) -> Flags:
        op, type_, args, _, fast_math, _ = self.dag.nodes[node]
        known = tuple([self.dag.known[arg] for arg in args])
        return fast_math or self.held.get(node, NO_FLAGS) | proved_flags(op, type_.bits, known)

    def spellings(self, node: int) -> Sequence[int]:
        """The node, and the other single nodes that it is equal to."""
        found = self._spellings.get(node)
        if found is None:
            found = self._spellings[node] = [node]
            for each in found if not self.dag.nodes[node].flags else ():
                for step in self._by_rules(each, Role.RESPELLS):
                    if step.result not in found and len(found) < policy.WORKLIST_SPELLINGS:
                        found.append(step.result)
        return found

    def users(self, node: int) -> Sequence[int]:
        nodes = self.dag.nodes
        for user in range(self._indexed, len(nodes)):
            for arg in nodes[user].args:
                self._users.setdefault(arg, []).append(user)
        self._indexed = len(nodes)
        return self._users.get(node, [])[: policy.WORKLIST_USERS]

    def node(self, op: Opcode, type_: Type, args: Sequence[int], flags: Flags = NO_FLAGS) -> int:
        """A new node, or the operand or constant that it simplifies to at once."""
        node = self.dag.node(op, type_, *args)
        if flags and self.dag.nodes[node].op == op:
            self.held[node] = self.held.get(node, NO_FLAGS) | flags
        if node not in self._simplified and self._nesting < policy.WORKLIST_NESTING:
            self._nesting += 1
            self._simplified[node] = node
            self._simplified[node] = self._simplify(node)
            self._nesting -= 1
        return self._simplified.get(node, node)

    def _simplify(self, node: int) -> int:
        op, type_, args, _, fast_math, _ = self.dag.nodes[node]
        if constant := self._constant(node):
            return self.dag.constant(type_, constant.imm)
        if fast_math or not self.dag.is_operation(node):
            return node
        constants = [constant for arg in args if (constant := self._constant(arg))]
        foldable = len(constants) == len(args) and op not in (ops.SPLAT, ops.PTRADD)
        if foldable and (constant := fold(op, type_, constants, total=True)):
            return self.dag.constant(type_, constant.imm)
        return next((step.result for step in self._by_rules(node, Role.SIMPLIFIES)), node)

    def _cleaned(self, node: int, depth: int) -> int:
        """A normal form's result, with its new nodes simplified as a rule's would be."""
        op, type_, args, _, fast_math, _ = self.dag.nodes[node]
        if not depth or fast_math or not self.dag.is_operation(node):
            return node
        return self.node(op, type_, [self._cleaned(arg, depth - 1) for arg in args])

    def _constant(self, node: int) -> Constant | None:
        value = self.value(node)
        return None if value is None else splat(self.dag.nodes[node].type, value)

    def describe(self, node: int, graph: Saturated) -> list[int]:
        """Enter a node into a graph, as a class that holds only its spellings, so that extraction
        can write it as instructions. Returns the nodes that those read."""
        nodes, enodes = self.dag.nodes, graph.enodes.setdefault(node, [])
        if nodes[node].type.kind is Kind.POINTER:
            graph.pointer_bits = nodes[node].type.bits
        if constant := self._constant(node):
            graph.constants[node] = constant
            return []
        read: list[int] = []
        for each in self.spellings(node):
            op, type_, args, _, fast_math, _ = nodes[each]
            if self.dag.is_operation(each) and not fast_math and node not in args:
                enodes.append(ENode(op, type_, args))
                graph.flags[node, op, args] = self.flags(each)
                read += args
        return read
