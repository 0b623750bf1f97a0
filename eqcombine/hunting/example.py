"""One fold apart from its function, and cutting it down to what makes it true."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import ILL_DEFINED, Node, Query, cone
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.prove import effort_for, prove
from eqcombine.frontend.semantics.pruning import pruned
from eqcombine.frontend.semantics.render import render
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.values import NO_FLAGS, Flags

_MAX_NODES = 48
_MAX_STEPS = 80
_FAMILIES = (
    (ops.ADD, ops.SUB),
    (ops.LSHR, ops.ASHR),
    (ops.GEP, ops.PTRADD),
    (ops.EQ, ops.NE),
    (ops.ULT, ops.ULE, ops.UGT, ops.UGE, ops.SLT, ops.SLE, ops.SGT, ops.SGE),
    (ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX),
)


class Example(NamedTuple):
    query: Query
    used: tuple[int, ...]
    """The nodes that something else reads too, so that they stay."""

    @property
    def text(self) -> str:
        return render(self.query, self.used)

    def edited(self, edits: dict[int, Node], query: Query | None = None) -> "Example":
        query, places = pruned(query or self.query, edits)
        used = {places[node] for node in self.used if node in places}
        return Example(query, tuple(sorted(node for node in used if query.nodes[node].args)))

    def with_inputs(self, defects: Flags) -> "Example":
        """The same example, for inputs that may be poison or undef only as `defects` says."""
        nodes = enumerate(self.query.nodes)
        return self.edited({i: n._replace(flags=defects) for i, n in nodes if n.op == ops.VAR})

    def size(self, root: int) -> int:
        """The instructions of one side."""
        nodes = self.query.nodes
        return sum(bool(nodes[i].args) for i in cone(nodes, root, *self.used, *self.query.facts))

    @property
    def shape(self) -> tuple[object, ...]:
        """What it has in common with the same fold at other widths, constants and flags."""
        nodes, _, new, facts, *_ = self.query
        kinds = [(node.op, node.args, node.type.kind, node.type.is_bool) for node in nodes]
        return *kinds, new, facts

    @property
    def kind(self) -> tuple[object, ...]:
        """What it has in common with its near-duplicates: the last operation of the old code, and
        the families of the operations on each side, apart from casts."""
        nodes, old, new, *_ = self.query
        sides = (
            {_family(nodes[i]) for i in cone(nodes, root) if nodes[i].args} for root in (old, new)
        )
        return _family(nodes[old]), *(frozenset(side - {"cast"}) for side in sides)


def _family(node: Node) -> str:
    is_cast = node.op in OPERATIONS and OPERATIONS[node.op].syntax == "cast"
    return "cast" if is_cast else next((f[0] for f in _FAMILIES if node.op in f), node.op)


@lru_cache(maxsize=1 << 12)
def minimized(example: Example) -> Example | None:
    """Remove every fact, flag and instruction that the proof does not need. Returns None if the
    solver cannot prove the example at all. Its inputs must be neither poison nor undef."""
    if len(example.query.nodes) > _MAX_NODES or not _is_proved(example.query):
        return None
    failed: set[Example] = set()
    for _ in range(_MAX_STEPS):
        for smaller in _smaller(example):
            if smaller not in failed and _saving(smaller) >= _saving(example):
                if _is_proved(smaller.query):
                    example = smaller
                    break
                failed.add(smaller)
        else:
            break
    return example


def without_noundef(example: Example) -> Example:
    """The same for inputs that may be poison or undef, if the solver proves that too.

    An example that reads a value twice keeps `noundef`, since Alive2 would not finish without it.
    """
    query = example.query
    for root in query.old, query.new:
        side = cone(query.nodes, root, *example.used, *query.facts)
        reads = [*example.used, *(arg for index in side for arg in query.nodes[index].args)]
        variable = [index for index in reads if query.nodes[index].op != ops.CONST]
        if len(set(variable)) < len(variable):
            return example
    wider = example.with_inputs(ILL_DEFINED)
    return wider if _is_proved(wider.query) else example


def _is_proved(query: Query) -> bool:
    return query.old != query.new and survives(query) and prove(query, effort_for(query)).proved


def _saving(example: Example) -> int:
    return example.size(example.query.old) - example.size(example.query.new)


def _smaller(example: Example) -> Iterator[Example]:
    """Each way to drop one thing: a fact, an instruction, what is known of an input, or a flag."""
    query = example.query
    nodes = query.nodes
    for fact in query.facts:
        facts = tuple(each for each in query.facts if each != fact)
        defined = tuple(each for each in query.defined if each not in nodes[fact].args)
        yield example.edited({}, query._replace(facts=facts, defined=defined))
    if query.ran or query.defined:
        yield example.edited({}, query._replace(ran=(), defined=()))
    for index, node in reversed(list(enumerate(nodes))):
        if node.args and index != query.old and index not in (*query.facts, *query.runs):
            ran = tuple(each for each in query.ran if each != index)
            leaf = Node(ops.VAR, node.type, (), (0,))
            yield example.edited({index: leaf}, query._replace(ran=ran))
    for index, node in enumerate(nodes):
        if node.op == ops.VAR and (known := node.known):
            top = anything(known.width)
            ranges = known._replace(zeros=0, ones=0, single=top.single)
            for less in None, ranges:
                if less != known:
                    yield example.edited({index: node._replace(imm=(0,), known=less)})
        elif node.op in OPERATIONS and node.flags:
            fewer = [NO_FLAGS, *(node.flags - {flag} for flag in sorted(node.flags))]
            for flags in dict.fromkeys(fewer):
                if "nusw" in flags or "inbounds" not in flags:
                    yield example.edited({index: node._replace(flags=flags)})
