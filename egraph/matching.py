"""Matching the shape of a rule's pattern on a canonical DAG, for all that is not egglog."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence

from mypy_extensions import mypyc_attr

from eqcombine.egraph.language.patterns import Pattern
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import OPERATIONS

Binding = dict[Pattern, int]
"""The node that each part of a pattern has matched."""


def operand_opcodes(pattern: Pattern) -> tuple[Opcode, ...]:
    """The opcode that each operand must have. `ops.VAR` stands for any."""
    return tuple(ops.CONST if arg.constant else arg.op for arg in pattern.args)


def may_match(op: Opcode, needed: Sequence[Opcode], offered: Sequence[Collection[Opcode]]) -> bool:
    """A quick test of a pattern's `operand_opcodes` against those that a node's operands have."""
    orders = (offered, offered[::-1]) if OPERATIONS[op].commutes else (offered,)
    return any(
        all(one == ops.VAR or one in some for one, some in zip(needed, order, strict=True))
        for order in orders
    )


@mypyc_attr(allow_interpreted_subclasses=True)
class Matcher(ABC):
    """It checks neither types nor guards. A subclass says how a node may be read."""

    @abstractmethod
    def operands(self, pattern: Pattern, node: int) -> Iterable[Sequence[int]]:
        """A node's operands, for each way in which it can be read as the pattern's operation."""

    @abstractmethod
    def is_constant(self, pattern: Pattern, node: int) -> bool:
        """Whether a node may be a constant part of the pattern."""

    def are_equal(self, a: int, b: int) -> bool:
        return a == b

    def match(self, pattern: Pattern, node: int, binding: Binding) -> Iterator[Binding]:
        """Each way of extending a binding so that the pattern matches the node."""
        if pattern in binding:
            if self.are_equal(binding[pattern], node):
                yield binding
        elif pattern.is_node:
            for args in self.operands(pattern, node):
                yield from self.match_operands(pattern, args, binding | {pattern: node})
        elif not pattern.constant or self.is_constant(pattern, node):
            yield binding | {pattern: node}

    def match_operands(
        self, pattern: Pattern, args: Sequence[int], binding: Binding
    ) -> Iterator[Binding]:
        commutes = OPERATIONS[pattern.op].commutes and args[0] != args[1]
        for order in (args, args[::-1]) if commutes else (args,):
            bindings = [binding]
            for part, arg in zip(pattern.args, order, strict=True):
                bindings = [more for each in bindings for more in self.match(part, arg, each)]
            yield from bindings
