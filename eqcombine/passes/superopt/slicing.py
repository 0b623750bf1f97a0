"""Chooses the slice for a site: its operands, the facts about them, and related values nearby."""

from collections.abc import Iterator, Sequence
from itertools import islice

from eqcombine import policy
from eqcombine.egraph.facts import Fact, Facts, conjunction, edge_facts
from eqcombine.egraph.slice import Interior, interior_of
from eqcombine.egraph.value_numbering import block_of
from eqcombine.extract.site import Site
from eqcombine.extract.terms import kept_by
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction, Local, ProposedPhi, current
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import TRUE, UNDEF, Constant, Term, Value


class Slicer:
    """It starts from the cone of the site's value, and grows by `add_facts` and `add_siblings`."""

    def __init__(self, site: Site, place: Instruction, walk: Facts) -> None:
        self.site, self._place, self._walk = site, place, walk
        self.interior: Interior = interior_of(
            [site.old], self._operands, policy.SUPEROPT_DEPTH, policy.SUPEROPT_SIZE, site.dying
        )
        reads = [v for each in self.interior.values() for v in each if not isinstance(v, Constant)]
        self.is_tree = len(set(reads)) == len(reads)
        """Whether the cone reads no value twice."""
        self._values = dict.fromkeys([site.old, *reads])
        """The interior and the frontier."""
        self.facts: list[Fact] = []

    def _operands(self, value: Value) -> Sequence[Value]:
        if value.op == ops.FREEZE or value.flags & VALUE_CHANGING:
            return ()
        operands = self._walk.numbering.parts(value)
        fits = len(operands) <= policy.SUPEROPT_OPERANDS and all(map(can_simulate, operands))
        return operands if fits else ()

    def _grow(self, roots: Sequence[Value], depth: int) -> None:
        """Take in values outside the cone. A division by a variable stays on the frontier there,
        since it is not worth the solver's time."""

        def operands(value: Value) -> Sequence[Value]:
            divides = value.op in OPERATIONS and OPERATIONS[value.op].trap
            is_slow = divides and value.args[1].op != ops.CONST
            return () if is_slow or value in self.interior else self._operands(value)

        added = interior_of(roots, operands, depth, policy.SUPEROPT_SIZE // 2, self.site.dying)
        self.interior |= added
        self._values |= dict.fromkeys([*roots, *(v for each in added.values() for v in each)])

    def members(self) -> Iterator[Value]:
        """The values that a new term may read."""
        for value in self._values if self.site.dying else ():
            is_plain = not isinstance(value, Term | Constant) and not value.type.fields
            is_other = value is not self.site.old and value.op != ops.EDGE
            if is_plain and is_other and self.site.flow.available(value, self._place):
                yield value

    def find_facts(self, since: int) -> bool:
        """Pick the latest facts about the cone. Returns whether one dates from `since` or later."""
        walk, times = self._walk, dict[Fact, int]()
        for value in self._values if walk.time else ():
            node = walk.numbering.node(value)
            for each in (node, *walk.relations.get(node, ())[-2:]):
                times |= {fact: time for time, fact in walk.origins.get(each, ())[-2:]}
        scalar = (fact for fact in times if not fact.value.type.lanes and can_simulate(fact.value))
        self.facts = sorted(scalar, key=times.__getitem__)[-policy.SUPEROPT_FACTS :]
        joins = dict.fromkeys(block_of(value) for value in self.interior if value.op == ops.PHI)
        for join in islice(joins, 2):
            if self.site.flow.dominates(join, self._place.block):
                self.facts += self._edge_facts(join)
        return any(time >= since for time in times.values())

    def add_facts(self) -> None:
        for fact in self.facts:
            self._grow(list(kept_by(current(fact.value))), policy.SUPEROPT_FACT_DEPTH)

    def _edge_facts(self, join: Block) -> list[Fact]:
        """What each edge into a join says of the cone, as the fact that a phi of tests is true."""
        flow = self.site.flow
        decider = flow.decider(join)
        conditions: list[Value] = []
        for source in flow.sources[join]:
            facts, target = [], join
            for _ in range(policy.SUPEROPT_FACT_DEPTH):
                facts += edge_facts(source, target)
                if source is flow.idom[join] or len(flow.sources[source]) != 1:
                    break
                source, target = flow.sources[source][0], source
            undecided = (fact for fact in facts if not (decider and fact.value is decider[0]))
            conditions.append(conjunction(f for f in undecided if self._is_related(f.value)))
        says_nothing = all(each is TRUE for each in conditions)
        return [] if says_nothing else [Fact(ProposedPhi(I1, conditions, join), exactly(1, 1))]

    def _is_related(self, value: Value, depth: int = 2) -> bool:
        """Whether it is in the slice, or is computed from it in a step or two."""
        if value in self._values:
            return not isinstance(value, Constant)
        is_open = depth > 0 and value.op in OPERATIONS
        return is_open and any(self._is_related(arg, depth - 1) for arg in value.args)

    def add_siblings(self) -> bool:
        """Take in values that are computed from the same ones, and exist here anyway. Returns
        whether there were any."""
        old, room = self.site.old, policy.SUPEROPT_SIBLINGS
        if old.op == ops.PHI:
            phis = (p for p in block_of(old).phis() if p.type is old.type and p not in self._values)
            related = (phi for phi in phis if any(map(self._is_related, phi.args)))
            for phi in list(islice(related, room // 2)):
                self._grow([phi], policy.SUPEROPT_DEPTH - 1)
                room -= 1
        sources = [value for value in self._values if isinstance(value, Local)]
        for value in sources:
            for user in islice(value.users, policy.SUPEROPT_USERS):
                if room and user not in self._values and self._is_sibling(user):
                    self._grow([user], 1)
                    sources.append(user)
                    room -= 1
        return room < policy.SUPEROPT_SIBLINGS

    def _is_sibling(self, user: Instruction) -> bool:
        if user.op not in OPERATIONS or not self.site.flow.available(user, self._place):
            return False
        if user.type.kind is Kind.POINTER and self.site.old.type.kind is not Kind.POINTER:
            return False
        is_inside = all(arg in self._values or isinstance(arg, Constant) for arg in user.args)
        return is_inside and can_simulate(user) and bool(self._operands(user))


def can_simulate(value: Value) -> bool:
    cells = value.type.cells
    if isinstance(value, Constant) and UNDEF in value.imm:
        return False
    if len(cells) == 1:
        return cells[0].kind is not Kind.OTHER and not value.type.scalable
    are_numbers = all(each.kind in (Kind.INT, Kind.FLOAT) for each in cells)
    return are_numbers and 0 < len(cells) <= policy.SUPEROPT_LANES
