"""The search for the cheapest terms of an e-class at one site, given what exists there anyway.

Each answer is a function of the class, the place and the depth alone, and ties break by
structure, so the order in which egglog lists nodes never shows.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cmp_to_key
from typing import Any, NamedTuple

from eqcombine import policy
from eqcombine.egraph.unit import Class
from eqcombine.extract.cost import before_depth
from eqcombine.extract.lowering import Lowering, Lowerings, field_of
from eqcombine.extract.placement import end_of
from eqcombine.extract.site import Scores, Site, depth
from eqcombine.extract.terms import existing, folded
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction, Local, ProposedPhi
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Type
from eqcombine.frontend.values import (
    FALSE,
    NO_FLAGS,
    TRUE,
    Constant,
    Flags,
    Immediates,
    Symbol,
    Term,
    Value,
)

_CHOOSES = (ops.SELECT, ops.ZEXT, ops.SEXT, ops.XOR)

Selectors = Mapping[Block, Sequence[tuple[Class, bool]]]
"""For each join, `ValueNumbering.selectors` as classes."""


class Plan(NamedTuple):
    score: int
    value: Value
    needed: Scores


@dataclass(slots=True)
class _Place:
    """The site itself, or the end of an edge into a join, where the selectors are decided."""

    anchor: Instruction
    weight: int
    decided: dict[Class, bool] = field(default_factory=dict)
    plans: dict[tuple[Class, int, int], Plan | None] = field(default_factory=dict)
    terms: dict[tuple[Any, ...], Term] = field(default_factory=dict)


class Extractor:
    """`members` lists the values that exist in a class, wherever they are."""

    def __init__(
        self,
        lowerings: Lowerings,
        members: Callable[[Class], Sequence[Value]],
        selectors: Selectors | None = None,
        reopens: bool = False,
    ) -> None:
        self.lowerings, self.members, self.selectors = lowerings, members, selectors or {}
        self.reopens = reopens
        """Whether to look for better lowerings of instructions that were already improved."""
        self.joins: dict[Class, list[Block]] = {}
        for block, bits in self.selectors.items():
            for cls, _ in bits:
                self.joins.setdefault(cls, []).append(block)
        self.classes: dict[Value, Class] = {}
        """The class of each term that it has made."""
        self._uneven: dict[Class, Value | None] = {}

    def may_fold(self, cls: Class) -> bool:
        """Whether it has a node on constants, which egglog could not compute."""
        graph = self.lowerings.graph
        return any(
            all(arg in graph.constants or self.constant_in(arg) for arg in node.args)
            for node in graph.enodes.get(cls, ())
        )

    def constant_in(self, cls: Class) -> Value | None:
        """A member that is a constant but no splat, and so a leaf to the e-graph."""
        if cls not in self._uneven:
            self._uneven[cls] = next((v for v in self.members(cls) if v.op == ops.CONST), None)
        return self._uneven[cls]

    def plans(self, site: Site, cls: Class) -> list[Plan]:
        """What could stand for a class at a site and costs no more than what does, best first."""
        if site.anchor is None:
            return []
        search = _Search(self, site, site.anchor)
        classes = self.lowerings.graph.refinements(cls)
        plans = {plan.value: plan for each in classes for plan in search.at_root(each)}
        return _ranked(list(plans.values()))


class _Search:
    def __init__(self, extractor: Extractor, site: Site, anchor: Instruction) -> None:
        self.extractor, self.site, self.flow = extractor, site, site.flow
        self.constants = extractor.lowerings.graph.constants
        self.home = _Place(anchor, site.weight(anchor.block))
        self.edges: dict[Block, list[_Place] | None] = {}

    def at_root(self, cls: Class) -> Iterator[Plan]:
        if cls in self.constants:
            yield Plan(0, self.constants[cls], {})
            return
        site = self.site
        yield from self._existing(cls, self.home)
        if site.dying:
            costly = site.costs.cost(site.old) >= 2 * site.costs.simple
            yield from self._new(
                cls, self.home, min(len(site.dying) + costly, policy.TERM_DEPTH), 0
            )

    def _existing(self, cls: Class, place: _Place) -> list[Plan]:
        site, plans = self.site, []
        for value in self.extractor.members(cls):
            if (
                value is not site.old
                and value.op != ops.EDGE
                and self.flow.available(value, place.anchor)
            ):
                needed = site.keeping(value)
                plans.append(Plan(sum(needed.values()), value, needed))
        return plans

    def best(self, cls: Class, place: _Place, depth: int, hops: int = 0) -> Plan | None:
        if cls in self.constants:
            return Plan(0, self.constants[cls], {})
        if cls in place.decided:
            return Plan(0, TRUE if place.decided[cls] else FALSE, {})
        key = cls, depth, hops
        if key not in place.plans:
            plans = self._existing(cls, place)
            settled = plans and (
                not self.extractor.reopens or any(not plan.score for plan in plans)
            )
            is_open = not settled and (depth or place.decided or self.extractor.may_fold(cls))
            if hops or (
                is_open and len(self.extractor.lowerings.of(cls)) <= policy.ENODES_SEARCHED
            ):
                plans += self._new(cls, place, depth, hops)
            place.plans[key] = _ranked(plans)[0] if plans else None
        return place.plans[key]

    def _new(self, cls: Class, place: _Place, depth: int, hops: int) -> Iterator[Plan]:
        # Rules fold a phi of constants to its selector, or to a cast or complement of that.
        decides = self.extractor.joins if depth else {}
        joins = dict.fromkeys(self._joins(cls, place), I1) if cls in decides else {}
        for lowering in self.extractor.lowerings.of(cls):
            condition = lowering.args[0]
            if lowering.op == ops.SELECT and condition in place.decided:
                arm = lowering.args[1 if place.decided[condition] else 2]
                if hops and (plan := self.best(arm, place, depth, hops - 1)):
                    yield plan
                continue
            if condition in decides and lowering.op in _CHOOSES and condition not in place.decided:
                joins |= dict.fromkeys(self._joins(condition, place), lowering.type)
            for each in self._with_inverted(lowering):
                if plan := self._instruction(cls, each, place, depth):
                    yield plan
        for block, type_ in joins.items():
            if plan := self._phi(cls, type_, block, depth):
                yield plan

    def _with_inverted(self, lowering: Lowering) -> list[Lowering]:
        """The e-graph's selects never test a negation, but it may be all that exists."""
        extractor = self.extractor
        inverted = extractor.lowerings.inverted(lowering) if lowering.op == ops.SELECT else None
        exists = inverted and extractor.members(inverted.args[0])
        return [lowering, inverted] if inverted and exists else [lowering]

    def _joins(self, condition: Class, place: _Place) -> list[Block]:
        blocks = self.extractor.joins[condition]
        return [b for b in blocks if self.flow.dominates(b, place.anchor.block)][
            -policy.JOINS_SEARCHED :
        ]

    def _instruction(
        self, cls: Class, lowering: Lowering, place: _Place, depth: int
    ) -> Plan | None:
        """With no depth left, it may still fold to a constant."""
        args: list[Value] = []
        needed: Scores = {}
        for arg in lowering.args:
            if fixed := arg if isinstance(arg, Constant) else self.constants.get(arg):
                args.append(fixed)
                continue
            plan = self.best(arg, place, depth - 1) if depth else self._constant(arg, place)
            if plan is None:
                return None
            args.append(plan.value)
            if plan.needed:
                needed |= plan.needed
                if before_depth(sum(needed.values())) >= before_depth(self.site.total):
                    return None
        if constant := folded(
            lowering.op, lowering.type, args, lowering.imm, self.flow.function.context
        ):
            return Plan(0, constant, {})
        if not depth or (
            lowering.op == ops.PTRTOINT and all(v.op != ops.PTRTOINT for v in self.site.dying)
        ):
            return None  # Exposing an address would blind LLVM's alias analysis.
        if OPERATIONS[lowering.op].commutes and _order(args[0]) > _order(args[1]):
            args.reverse()
        op, imm = lowering.op, lowering.imm
        if intrinsic := field_of(op, lowering.type, args[0].type):
            call = self._term(place, intrinsic[0], intrinsic[1], args, (), NO_FLAGS)
            found = existing(call, self.flow, place.anchor)
            needed |= (
                self.site.keeping(found)
                if found
                else {call: self.site.costs.score(call, place.weight)}
            )
            op, args, imm = ops.EXTRACTVALUE, [found or call], intrinsic[2:]
        old = self.site.old
        if op == old.op and imm == old.imm and lowering.type is old.type and _same(old, args):
            return None
        return self._priced(
            cls,
            self._term(place, op, lowering.type, args, imm, lowering.flags),
            needed,
            place.weight,
        )

    def _constant(self, cls: Class, place: _Place) -> Plan | None:
        if cls in place.decided:
            return self.best(cls, place, 0)
        constant = self.extractor.constant_in(cls)
        return Plan(0, constant, {}) if constant else None

    def _term(
        self,
        place: _Place,
        op: Opcode,
        type_: Type,
        args: list[Value],
        imm: Immediates,
        flags: Flags,
    ) -> Term:
        key = op, type_, imm, *args
        if key not in place.terms:
            place.terms[key] = Term(op, type_, args, imm, flags)
        return place.terms[key]

    def _priced(self, cls: Class, term: Term, needed: Scores, weight: int) -> Plan | None:
        needed[term] = self.site.costs.score(term, weight)
        score = sum(needed.values())
        if before_depth(score) > before_depth(self.site.total):
            return None
        self.extractor.classes[term] = cls
        return Plan(score, term, needed)

    def _phi(self, cls: Class, type_: Type, block: Block, depth: int) -> Plan | None:
        # A tree of selects may have one of the same block's phis as a leaf.
        places, hops = self._edges(block), 2 * len(self.extractor.selectors[block])
        args: list[Value] = []
        needed: Scores = {}
        for place in places or ():
            plan = self.best(cls, place, depth - 1, hops)
            if plan is None:
                return None
            args.append(plan.value)
            needed |= plan.needed
        old = self.site.old
        if not places or (old.op == ops.PHI and old.block is block and set(old.args) == set(args)):  # type: ignore[attr-defined]
            return None
        term = self.home.terms.setdefault((ops.PHI, block, *args), ProposedPhi(type_, args, block))
        return self._priced(cls, term, needed, self.site.weight(block))

    def _edges(self, block: Block) -> list[_Place] | None:
        if block not in self.edges:
            bits = self.extractor.selectors[block]
            places = [
                _Place(
                    end,
                    self.site.weight(source),
                    {
                        cls: bool(number >> bit & 1) == when_set
                        for bit, (cls, when_set) in enumerate(bits)
                    },
                )
                for number, source in enumerate(self.flow.sources[block])
                if (end := end_of(source))
            ]
            self.edges[block] = places if len(places) == len(self.flow.sources[block]) else None
        return self.edges[block]


def _same(old: Value, args: list[Value]) -> bool:
    return list(old.args) == args or (
        OPERATIONS[old.op].commutes
        and list(old.args) == args[::-1]
        and args[0].op != ops.CONST
        and args[1].op != ops.CONST
    )


def _ranked(plans: list[Plan]) -> list[Plan]:
    return sorted(plans, key=cmp_to_key(_compare)) if len(plans) > 1 else plans


def _compare(a: Plan, b: Plan) -> int:
    """By score, depth, form and shape, each worked out only if those before it tie."""
    return (
        before_depth(a.score) - before_depth(b.score)
        or depth(a.value) - depth(b.value)
        or a.score - b.score
        or (-1 if _order(a.value) < _order(b.value) else 1)
    )


def _order(value: Value) -> tuple[Any, ...]:
    """A total order by structure, in which what exists comes first and constants last."""
    if isinstance(value, Term):
        imm = value.block.name if isinstance(value, ProposedPhi) else value.imm
        return 3, value.op, value.type.text, repr(imm), *map(_order, value.args)
    if isinstance(value, Instruction):
        return 1, value.block.name, value.position
    if isinstance(value, Local):
        return 2, value.name
    return (4, value.text) if isinstance(value, Symbol) else (5, value.imm)
