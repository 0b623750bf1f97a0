"""The check that every change must pass: poison, undef, traps and NaNs, and then simulation.

Most changes are settled by their structure. The solver gets the rest, and in doubt the old code
stays.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, product

from eqcombine.egraph.analysis.float_classes import ALL, classes
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.cost import Score
from eqcombine.extract.legality.definedness import Definedness
from eqcombine.extract.legality.flags import implied_gep_flags
from eqcombine.extract.legality.floats import (
    is_approximate,
    is_unfit,
    may_signal,
    nan_matters,
    needs_ordered_zeros,
    rounds,
)
from eqcombine.extract.legality.poison import unjustified
from eqcombine.extract.legality.query import Shaped, Source, cuts, without_flags
from eqcombine.extract.legality.registers import needs_avoided_registers
from eqcombine.extract.terms import kept_by, terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, ProposedPhi
from eqcombine.frontend.semantics.dag import MAYBE_UNDEF, Node, Query, cone
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.semantics.prove import QUICK, STEADY, effort_for, prove
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Constant, Term, Value, splat

_PATIENCE = 3
"""After so many undecided queries in one function, only easy ones are put to the solver."""
_MAX_REPAIRS = 8
_EASY_NODES = 40
_HARD = (ops.MUL, ops.UDIV, ops.UREM, ops.SDIV, ops.SREM)

plausible = lru_cache(maxsize=1 << 14)(survives)


@dataclass(slots=True)
class Settled:
    change: Change
    dropped: list[tuple[Instruction, str]]
    """The flags that reused instructions must lose."""
    opened: set[Value]
    """The cut under which it holds."""


class Judge:
    def __init__(self, numbering: ValueNumbering, proves: bool, patient: bool = False) -> None:
        self.numbering, self.proves = numbering, proves
        self.patient = patient or proves
        """Whether to ask the solver even where it is likely to be slow."""
        self.definedness = Definedness(numbering)
        self.refuted: list[Query] = []
        """Queries that the e-graph vouched for and that are false: bugs of ours."""
        self.unproved = 0
        self._undecided = False
        self._patience = _PATIENCE

    def settle(self, change: Change) -> Settled | None:
        """The change, or a variant that stops more poison, if it is safe."""
        self._undecided = False
        for new in _repairs(change):
            variant, conjecture = change, change.conjecture or _freezes(new)
            if new is not change.new or conjecture != change.conjecture:
                variant = replace(change, new=new, conjecture=conjecture)
            gains = new is change.new or change.site.gains(new, change.site.bill(new))
            if gains and (settled := self._settle(variant)):
                return settled
            if self._undecided:  # A variant would be no easier.
                break
        return None

    def _settle(self, change: Change) -> Settled | None:
        old, new = change.compared()
        speculates = self._unsafe_divisions(change)
        if (speculates and not _runs_in_place(change)) or is_unfit(change):
            return None
        site = change.site
        if needs_avoided_registers(site.flow.function, change.new, site.dying):
            return None
        if needs_ordered_zeros(change, self._classes):
            return None
        for opened in cuts(change, old, new, self.numbering):
            shaped = Shaped(change, old, new, opened, self.definedness, self.numbering)
            if _loosens(shaped):
                continue
            droppable, stubborn = self._poison(shaped, old)
            if stubborn and not (self.patient or _shortens(change)):
                continue  # Only the solver could excuse it, and a tie is not worth that.
            query = without_flags(shaped.query, droppable) if droppable else shaped.query
            equal = not (
                change.conjecture
                or nan_matters(query, change)
                or may_signal(change, shaped, self._classes)
            )
            vouched = equal and not (stubborn or speculates)
            if not is_approximate(change) and not plausible(query):
                if vouched and shaped.whole and not change.facts:
                    self.refuted.append(query)
                continue
            equal = equal and self.definedness.reads_once(new, shaped.defined, change.leaves)
            settled = equal and vouched
            if equal and not (settled or self.proves or change.one_way):
                query = _but_for_value(query, stubborn)
            if not settled and not (self._dares(query) or (_is_easy(query) and _shortens(change))):
                if not stubborn:
                    return None
                continue
            reads_twice = change.is_cut and not (equal or change.conjecture)
            if reads_twice and effort_for(query) < QUICK and _has_undef(query):
                self._undecided = True  # Discovery finds many such, and the solver settles few.
                return None
            if not settled or self.proves:
                work = effort_for(query) if self.patient else _brief_effort(query)
                verdict = prove(query, STEADY if self.proves else work)
                if verdict.refuted:
                    continue
                if not verdict.proved:
                    self.unproved += self.proves
                    self._undecided = True
                    self._patience -= 1
                    return None
            dropped = [
                (v, flag)
                for node, flag in droppable
                for v in shaped.values[node]
                if isinstance(v, Instruction) and flag in v.flags
            ]
            return Settled(change, dropped, opened)
        return None

    def _classes(self, value: Value) -> int:
        """The float classes that a value may be in. Nothing is known yet of a new term."""
        if isinstance(value, Term):
            return ALL
        return classes(value, self.numbering, self.definedness.may_be_undef)

    def _dares(self, query: Query) -> bool:
        """Large queries about undef are slow to give up on, and one function's tend to be alike."""
        if self.proves or not self.patient:
            return self.proves
        return self._patience > 0 and not (_has_undef(query) and effort_for(query) < QUICK)

    def holds(self, settled: Settled) -> bool:
        """Whether the solver proves a settled change as it now stands, with more flags."""
        change = settled.change
        old, new = change.compared()
        query = Shaped(change, old, new, settled.opened, self.definedness, self.numbering).query
        affordable = self.patient or (len(query.nodes) <= _EASY_NODES // 2 and _is_easy(query))
        work = min(effort_for(query), QUICK) if self.patient else QUICK // 4
        return affordable and plausible(query) and prove(query, work).proved

    def _poison(self, shaped: Shaped, old: Value) -> tuple[list[Source], bool]:
        """The flags to drop, and whether poison remains that no dropping would stop."""
        droppable, stubborn = [], False
        for node, flag in unjustified(shaped.query):
            values = shaped.values.get(node, [])
            if (node, flag) in shaped.harmless or (
                values and flag in implied_gep_flags(values[0], old)
            ):
                continue
            if flag and values and all(isinstance(value, Instruction) for value in values):
                droppable += [(node, flag), *[(node, "inbounds")] * (flag == "nusw")]
            else:
                stubborn = True
        return droppable, stubborn

    def _unsafe_divisions(self, change: Change) -> bool:
        """Whether some new division is not safe wherever it might run."""
        for term in terms_in(change.new):
            if term.op in OPERATIONS and OPERATIONS[term.op].trap:
                dividend, divisor = term.args
                if _runs_in_place(change) and any(
                    self._covers(old, term, change) for old in change.site.dying
                ):
                    continue
                if DEFINED not in self.definedness.proved(term) or self.definedness.doubts(divisor):
                    return True
                may_overflow = term.op[0] == "s" and term.type.mask in self.numbering.known(divisor)
                if may_overflow and self.definedness.doubts(dividend):
                    return True
        return False

    def _covers(self, old: Value, division: Term, change: Change) -> bool:
        """Whether an old division has run, and would have trapped if this one does."""
        site = change.site
        ran = old is site.anchor or self.numbering.flow.available(old, site.anchor or site.user)
        if not (ran and old.op in OPERATIONS and OPERATIONS[old.op].trap):
            return False
        if division.op[0] == "u":
            return old.args[1] is division.args[1]
        return old.op[0] == "s" and list(old.args) == list(division.args)


def _loosens(shaped: Shaped) -> bool:
    """Whether the new value reads an instruction with loose fast-math flags that the old one did
    not. Simulation gives that its plain value, and would not notice."""
    query = shaped.query
    loose = [index for index, node in enumerate(query.nodes) if node.flags & LOOSE]
    if not loose:
        return False
    added = set(cone(query.nodes, query.new)) - set(cone(query.nodes, query.old))
    reused = (each for index in loose if index in added for each in shaped.values.get(index, ()))
    return any(isinstance(each, Instruction) for each in reused)


def _shortens(change: Change) -> bool:
    site = change.site
    return (
        Score.of(sum(site.bill(change.new).values()))[:2] < Score.of(site.total)[:2]
        or not site.dying
    )


def _but_for_value(query: Query, may_be_poison: bool) -> Query:
    """What is left to prove of equal total values: that nothing new traps, or is poison."""
    nodes, type_ = query.nodes, query.nodes[query.old].type
    if not may_be_poison:
        return query._replace(new=query.old)
    if type_.kind is not Kind.INT or all(node.op not in _HARD for node in nodes):
        return query
    zero = Node(ops.CONST, type_, (), (0,) * len(type_.cells))
    poison = Node(ops.AND, type_, (query.new, len(nodes)))
    either = Node(ops.OR, type_, (query.old, len(nodes) + 1))
    return query._replace(nodes=(*nodes, zero, poison, either), new=len(nodes) + 2)


def _has_undef(query: Query) -> bool:
    return any(MAYBE_UNDEF in node.flags for node in query.nodes)


def _is_easy(query: Query) -> bool:
    """Whether it is small, with no float arithmetic, and no wide multiplication or division that
    only one side has."""
    nodes = query.nodes
    if len(nodes) > _EASY_NODES or any(rounds(node, nodes) for node in nodes):
        return False
    own = set(cone(nodes, query.old)) ^ set(cone(nodes, query.new))
    return own.isdisjoint(_wide_products(query))


def _wide_products(query: Query) -> list[int]:
    """The multiplications and divisions that the solver needs a large circuit for."""
    return [
        index
        for index, (op, type_, args, _, _, _) in enumerate(query.nodes)
        if op in _HARD and type_.bits > 16 and query.nodes[args[1]].op != ops.CONST
    ]


def _brief_effort(query: Query) -> int:
    """Each read of undef copies the circuits above it, which makes every step slow."""
    return QUICK // 8 if _has_undef(query) and _wide_products(query) else QUICK


def _runs_in_place(change: Change) -> bool:
    """Whether the new code runs only where the query's facts hold, and not on some edge."""
    on_edge = change.site.user.op == ops.PHI and change.site.index is not None
    return not on_edge and all(term.op != ops.PHI for term in terms_in(change.new))


def _freezes(value: Value) -> bool:
    return any(term.op == ops.FREEZE for term in terms_in(value))


def _repairs(change: Change) -> Iterator[Value]:
    """The new value; then with `and` and `or` as selects; then with one operand frozen."""
    new = change.new
    yield new
    logic = [t for t in terms_in(new) if t.op in (ops.AND, ops.OR) and t.type.is_bool]
    orders = islice(product((0, 1), repeat=len(logic)), _MAX_REPAIRS) if logic else ()
    for order in orders:
        yield _rebuilt(new, dict(zip(logic, order, strict=True)), {})
    kept = [
        each
        for each in kept_by(new)
        if not isinstance(each, Constant) and each.type.kind is not Kind.POINTER
    ]
    if len(kept) <= 3 and all(term.op != ops.PHI for term in terms_in(new)):
        for value in kept:
            yield _rebuilt(new, {}, {value: Term(ops.FREEZE, value.type, (value,))})


def _rebuilt(value: Value, guards: dict[Term, int], done: dict[Value, Value]) -> Value:
    """`guards` says which operand of an `and` or `or` becomes the condition. Flags do not carry
    over to terms that may now read other values."""
    if value not in done and isinstance(value, Term):
        args = [_rebuilt(arg, guards, done) for arg in value.args]
        if value in guards:
            first, second = args[:: -1 if guards[value] else 1]
            decided = splat(value.type, value.op == ops.OR)
            arms = (second, decided) if value.op == ops.AND else (decided, second)
            done[value] = Term(ops.SELECT, value.type, (first, *arms))
        elif isinstance(value, ProposedPhi):
            done[value] = ProposedPhi(value.type, args, value.block)
        else:
            done[value] = Term(value.op, value.type, args, value.imm)
    return done.get(value, value)
