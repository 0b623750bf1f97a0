"""What discovery sees of one site: a cone, the facts about it, and the values near it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from eqcombine.egraph.canonical import analysed
from eqcombine.egraph.facts import Fact, Facts, Within, conjunction, edge_facts
from eqcombine.egraph.superopt.problem import MAX_DYING, Expr, Problem
from eqcombine.egraph.value_numbering import block_of
from eqcombine.extract.cost import Score
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction, Local, ProposedPhi, current
from eqcombine.frontend.semantics.dag import Dag, Query
from eqcombine.frontend.semantics.known import anything, exactly
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import NO_FLAGS, TRUE, UNDEF, Constant, Term, Value, constant

PRICE_UNIT = 4
"""Prices are costs times this, plus one, so that of two that tie the shorter is cheaper."""

_DEPTH, _SIZE = 4, 14
_FACTS, _FACT_DEPTH, _CLIMB = 4, 3, 3
_SIBLINGS, _USERS = 6, 12
_MAX_EDGES, _MAX_LANES = 8, 16


class Neighbourhood:
    def __init__(self, site: Site, anchor: Instruction, facts: Facts) -> None:
        self.site, self._anchor = site, anchor
        self._state, self._numbering = facts, facts.numbering
        self.opened: dict[Value, None] = {}
        """The instructions that it looks into."""
        self._seen: dict[Value, None] = {}
        self.rejoins = False
        """Whether the cone reads some value twice."""
        self._open(site.old, _DEPTH, _SIZE)
        self.cone = list(self._seen)
        self.facts: list[Fact] = []
        self._dag = Dag()
        self._nodes: dict[Value, int] = {}
        self._values: dict[int, Value] = {}
        self._ran: list[int] = []

    def _parts(self, value: Value) -> Sequence[Value]:
        parts = value.args if value.op == ops.WITHIN else self._numbering.parts(value)
        if (
            not parts
            or value.op == ops.FREEZE
            or value.flags & LOOSE
            or len(parts) > _MAX_EDGES + 3
        ):
            return ()
        return parts if all(is_sampled(part) for part in parts) else ()

    def _open(self, root: Value, reach: int, room: int) -> None:
        pending = [(root, reach)]
        for value, depth in pending:
            if isinstance(value, Constant):
                continue
            self.rejoins |= value in self._seen
            self._seen[value] = None
            is_free = isinstance(value, Term)
            within_reach = is_free or (room > 0 and (depth > 0 or value in self.site.dying))
            if root is not self.site.old and _is_slow(value):
                continue
            if within_reach and value not in self.opened and (parts := self._parts(value)):
                self.opened[value] = None
                room -= not is_free
                pending += [(part, depth - (not is_free)) for part in parts]

    def gather_facts(self, since: int = 0) -> bool:
        """Take the latest facts about the cone. Returns whether one was learnt from `since` on."""
        state, found = self._state, dict[Fact, int]()
        for value in self.cone if state.time else ():
            node = self._numbering.node(value)
            for each in (node, *state.relations.get(node, ())[-2:]):
                found |= {fact: time for time, fact in state.origins.get(each, ())[-2:]}
        scalar = (fact for fact in found if not fact.value.type.lanes and is_sampled(fact.value))
        self.facts = sorted(scalar, key=found.__getitem__)[-_FACTS:]
        joins = dict.fromkeys(block_of(value) for value in self.opened if value.op == ops.PHI)
        for join in islice(joins, 2):
            if self.site.flow.dominates(join, self._anchor.block):
                self.facts += self._on_edges(join)
        return any(time >= since for time in found.values())

    def _on_edges(self, join: Block) -> list[Fact]:
        """What each edge says of the cone, as one fact that a phi of conditions holds."""
        flow = self.site.flow
        decider = flow.decider(join)
        conditions: list[Value] = []
        for source in flow.sources[join]:
            facts, target = [], join
            for _ in range(_CLIMB):
                facts += edge_facts(source, target)
                if source is flow.parent[join] or len(flow.sources[source]) != 1:
                    break
                source, target = flow.sources[source][0], source
            undecided = (fact for fact in facts if not (decider and fact.value is decider[0]))
            conditions.append(conjunction(f for f in undecided if self._touches(f.value, 2)))
        says_nothing = all(each is TRUE for each in conditions)
        return [] if says_nothing else [Fact(ProposedPhi(I1, conditions, join), exactly(1, 1))]

    def _touches(self, value: Value, depth: int) -> bool:
        if value in self._seen:
            return True
        is_seen_through = depth > 0 and value.op in OPERATIONS
        return is_seen_through and any(self._touches(arg, depth - 1) for arg in value.args)

    def gather_siblings(self) -> bool:
        """Add values that are computed from the same ones, and exist here anyway."""
        site, room = self.site, _SIBLINGS
        if site.old.op == ops.PHI and site.old in self.opened:
            twins = (phi for phi in block_of(site.old).phis() if phi.type is site.old.type)
            related = (phi for phi in twins if any(self._touches(arg, 2) for arg in phi.args))
            for phi in list(islice((phi for phi in related if phi not in self._seen), 3)):
                self._open(phi, 3, _SIZE // 2)
                room -= 1
        sources = [value for value in self._seen if isinstance(value, Local)]
        for value in sources:
            for user in islice(value.users, _USERS):
                if room and user not in self._seen and self._is_sibling(user):
                    self._open(user, 1, 1)
                    sources.append(user)
                    room -= 1
        return room < _SIBLINGS

    def _is_sibling(self, user: Instruction) -> bool:
        if user.op not in OPERATIONS or not self.site.flow.available(user, self._anchor):
            return False
        if user.type.kind is Kind.POINTER and self.site.old.type.kind is not Kind.POINTER:
            return False
        known = all(arg in self._seen or isinstance(arg, Constant) for arg in user.args)
        return known and is_sampled(user) and bool(self._parts(user))

    def problem(self, price: Callable[[Expr], int], operations: int) -> Problem:
        site, dag = self.site, self._dag
        for fact in self.facts:
            self._open(current(fact.value), _FACT_DEPTH, _SIZE // 2)
        old = self._node(site.old)
        facts, defined = [], []
        for value, known, is_defined, _ in self.facts:
            node = self._node(current(value))
            facts.append(dag.within(node, known))
            defined += [node] * is_defined
        bits = {value: 1 << bit for bit, value in enumerate(islice(site.dying, MAX_DYING))}
        members = {}
        for value in self._members() if site.dying else ():
            node = self._node(value)
            if node not in self._values:
                self._values[node] = value
                members[node] = sum(bits.get(each, 0) for each in site.keeping(value))
        weight = site.weight(self._anchor.block)
        dying = [Score.of(site.dying[each]).cost * PRICE_UNIT // weight + 1 for each in bits]
        big_endian = site.flow.function.context.layout.big_endian
        query = Query(
            tuple(dag.nodes),
            old,
            old,
            tuple(facts),
            tuple(defined),
            tuple(self._ran),
            (),
            big_endian,
        )
        return Problem(query, tuple(members.items()), tuple(dying), price, operations)

    def _members(self) -> Iterable[Value]:
        return (
            value
            for value in self._seen
            if value is not self.site.old
            and value.op != ops.EDGE
            and not isinstance(value, Term)
            and not value.type.fields
            and self.site.flow.available(value, self._anchor)
        )

    def _node(self, value: Value) -> int:
        node = self._nodes.get(value)
        if node is None:
            node = self._nodes[value] = self._lower(value)
        return node

    def _lower(self, value: Value) -> int:
        dag, numbering, type_ = self._dag, self._numbering, value.type
        if isinstance(value, Constant):
            return dag.add(ops.CONST, type_, (), value.imm)
        if value not in self.opened:
            known = numbering.known(value) if analysed(type_) else None
            said = None if known == anything(type_.bits or 1) else known
            return dag.variable(type_, len(dag.nodes), said)
        if value.op == ops.PHI:
            return numbering.choice(
                value, self._node, lambda *args: dag.add(ops.SELECT, type_, args)
            )
        if isinstance(value, Within):
            return dag.add(ops.WITHIN, type_, (self._node(value.args[0]),), known=value.known)
        # Where an address is the result, its flags would only make equal shapes differ.
        is_address = value.op == ops.GEP and self.site.old.type.kind is Kind.POINTER
        args = tuple([self._node(arg) for arg in value.args])
        node = dag.add(value.op, type_, args, value.imm, NO_FLAGS if is_address else value.flags)
        may_trap, anchor = value.op in OPERATIONS and OPERATIONS[value.op].trap, self._anchor
        if may_trap and (value is anchor or self.site.flow.available(value, anchor)):
            self._ran.append(node)
        return node

    def value_of(self, term: Expr, made: dict[Expr, Value]) -> Value:
        if term.op == ops.MEMBER:
            return self._values[term.imm[0]]
        if term.op == ops.CONST:
            return constant(term.type, term.imm)
        if term not in made:
            args = [self.value_of(arg, made) for arg in term.args]
            made[term] = Term(term.op, term.type, args, term.imm)
        return made[term]


def _is_slow(value: Value) -> bool:
    """A division by a variable is worth the solver's time only in the cone itself."""
    return value.op in (ops.UDIV, ops.SDIV, ops.UREM, ops.SREM) and value.args[1].op != ops.CONST


def is_sampled(value: Value) -> bool:
    """Whether simulation can give it values."""
    cells = value.type.cells
    if isinstance(value, Constant) and UNDEF in value.imm:
        return False
    if len(cells) == 1:
        return cells[0].kind is not Kind.OTHER and not value.type.scalable
    return 0 < len(cells) <= _MAX_LANES and all(
        each.kind in (Kind.INT, Kind.FLOAT) for each in cells
    )
