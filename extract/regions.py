"""Regions: related instructions of one block, and all that their e-graph offers for them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import TypeVar

from eqcombine import policy
from eqcombine.egraph.unit import Class
from eqcombine.extract.cost import Costs
from eqcombine.extract.ilp import Model, Old, Option, Solution
from eqcombine.extract.lowering import Lowering, Lowerings
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import Constant, Term, Value

T = TypeVar("T")


def is_movable(value: Value | Lowering) -> bool:
    """Whether it may be computed earlier, again, or not at all."""
    operation = OPERATIONS.get(value.op)
    return bool(operation and not operation.trap and not value.flags & VALUE_CHANGING)


def regions(
    instructions: Sequence[Instruction], by_inputs: bool = True
) -> Iterator[list[Instruction]]:
    """Those that read each other, or the same numbers where that leaves them few enough."""
    import networkx

    links: networkx.utils.UnionFind[Value] = networkx.utils.UnionFind()
    inside = set(instructions)
    for each in instructions:
        shared = (a for a in each.args if isinstance(a, Local) and a.type.kind is not Kind.POINTER)
        links.union(each, *inside.intersection(each.args), *(shared if by_inputs else ()))
    groups: dict[Value, list[Instruction]] = {}
    for each in instructions:
        groups.setdefault(links[each], []).append(each)
    for group in groups.values():
        if by_inputs and len(group) > policy.ILP_INSTRUCTIONS:
            yield from regions(group, False)
        elif len(group) > 1:
            yield group


class Region:
    """`members` lists the values of a class in an order that the input alone decides."""

    def __init__(
        self,
        instructions: list[Instruction],
        classes: Mapping[Value, Class],
        members: Mapping[Class, Sequence[Value]],
        lowerings: Lowerings,
        flow: Flow,
    ) -> None:
        self.instructions = instructions
        self._classes, self._members, self._lowerings, self._flow = (
            classes,
            members,
            lowerings,
            flow,
        )
        self._times: dict[Value, int] = {each: time for time, each in enumerate(instructions)}
        self._numbers: dict[Class, int] = {}
        self._types: dict[Class, Type] = {}
        self._options: list[tuple[Option, Value | Lowering]] = []

    def model(self, costs: Costs) -> Model | None:
        """None if it is too large."""
        if len(self.instructions) > policy.ILP_INSTRUCTIONS or (offered := self._offered()) is None:
            return None
        self._number(offered)
        numbers, times = self._numbers, self._times
        for cls, number in numbers.items():
            self._options += self._existing(cls, number)
            known = (lowering for lowering in offered.get(cls, ()) if self._key(lowering))
            for lowering in sorted(known, key=self._key):
                stand_ins = self._operands(lowering, lambda arg: Value(ops.NONE, self._types[arg]))
                cost = costs.cost(Term(lowering.op, lowering.type, stand_ins, lowering.imm))
                operands = tuple(sorted({numbers[arg] for arg in self._variables(lowering)}))
                self._options.append((Option(number, max(cost, 1), operands), lowering))
        olds = tuple(
            Old(
                costs.cost(each),
                tuple(dict.fromkeys(times[arg] for arg in each.args if arg in times)),
                any(user not in times for user in each.users),
                numbers[self._classes[each]],
            )
            for each in self.instructions
        )
        return Model(olds, tuple(option for option, _ in self._options))

    def _variables(self, lowering: Lowering) -> list[Class]:
        constants = self._lowerings.graph.constants
        return [a for a in lowering.args if not isinstance(a, Constant) and a not in constants]

    def _existing(self, cls: Class, number: int = 0) -> list[tuple[Option, Value]]:
        """The region's own members of a class, and the earliest of the others."""
        times, available = self._times, self._flow.available
        found: list[tuple[Option, Value]] = []
        for value in self._members.get(cls, ()):
            if value in times:
                found.append((Option(number, time=times[value] + 1, keeps=times[value]), value))
            elif available(value, self.instructions[-1]):
                time = sum(not available(value, each) for each in self.instructions)
                return [*found, (Option(number, time=time), value)]
        return found

    def _offered(self) -> dict[Class, list[Lowering]] | None:
        """The lowerings of each class that could serve the region, short of those that are free."""
        offered: dict[Class, list[Lowering]] = {}
        pending, count = [self._classes[each] for each in self.instructions], 0
        while pending:
            if (cls := pending.pop()) in offered:
                continue
            is_free = any(option.time == 0 for option, _ in self._existing(cls))
            lowerings = offered[cls] = [
                lowering
                for lowering in (() if is_free else self._lowerings.of(cls))
                if is_movable(lowering)
                and OPERATIONS[lowering.op].syntax != "none"
                and lowering.op != ops.PTRTOINT  # It would blind LLVM's alias analysis.
                and self._variables(lowering)
                and cls not in lowering.args
            ]
            if (count := count + len(lowerings)) > policy.ILP_LOWERINGS:
                return None
            pending += [arg for lowering in lowerings for arg in self._variables(lowering)]
        return offered

    def _number(self, offered: dict[Class, list[Lowering]]) -> None:
        """Classes with values first, then level by level those that lowerings reach from them."""
        rank = self._flow.rank

        def place(value: Value) -> tuple[int, float, str]:
            if isinstance(value, Instruction):
                return rank[value.block], value.position, ""
            return -1, 0, f"{value.type} {value!r}"

        own = {self._classes[each]: each for each in reversed(self.instructions)}
        values = {cls: found[0][1] for cls in offered if (found := self._existing(cls))} | own
        for cls in sorted(values, key=lambda cls: place(values[cls])):
            self._numbers[cls], self._types[cls] = len(self._numbers), values[cls].type
        while level := {
            cls: min(keys)
            for cls, lowerings in offered.items()
            if cls not in self._numbers and (keys := list(filter(None, map(self._key, lowerings))))
        }:
            for cls in sorted(level, key=level.__getitem__):
                self._numbers[cls], self._types[cls] = len(self._numbers), offered[cls][0].type

    def _key(self, lowering: Lowering) -> str:
        """Its structure, or nothing if an operand has no number."""
        if any(arg not in self._numbers for arg in self._variables(lowering)):
            return ""
        operands = self._operands(lowering, self._numbers.__getitem__)
        return f"{lowering.op} {lowering.type} {lowering.imm} {operands}"

    def _operands(self, lowering: Lowering, variable: Callable[[Class], T]) -> list[T | Constant]:
        """Those of a commutative operation by number, with a constant last."""
        constants, args = self._lowerings.graph.constants, list(lowering.args)
        if OPERATIONS[lowering.op].commutes:
            variables = self._variables(lowering)
            args.sort(
                key=lambda arg: self._numbers[arg] if arg in variables else len(self._numbers)
            )
        return [a if isinstance(a, Constant) else constants.get(a) or variable(a) for a in args]

    def replacements(self, solution: Solution) -> list[tuple[Instruction, Value]]:
        """In the order of the block. They may share terms."""
        chosen = {self._options[i][0].cls: self._options[i][1] for i in solution.chosen}

        @cache
        def value(cls: Class) -> Value:
            way = chosen[self._numbers[cls]]
            if isinstance(way, Value):
                return way
            return Term(way.op, way.type, self._operands(way, value), way.imm, way.flags)

        olds = (self.instructions[time] for time in solution.replaced)
        return [(old, value(self._classes[old])) for old in olds]
