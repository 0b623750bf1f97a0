"""Tests, signs and selects of a float or two: cut out, probed, and left to the solver."""

import math
from collections.abc import Iterator
from itertools import islice

from eqcombine.egraph.analysis.float_classes import ALL, INFINITE, NAN, ROUNDINGS, ZERO, classes
from eqcombine.egraph.analysis.probes import EXTREMES, PREDICATES, lookalikes
from eqcombine.egraph.facts import Fact, edge_facts
from eqcombine.egraph.language.computed import float_bits
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.legality.floats import WITH_ZERO
from eqcombine.extract.legality.solver import plausible
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.attributes import operand_promises
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.semantics.dag import Dag, Node, Query
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.semantics.prove import QUICK, prove
from eqcombine.frontend.types import I1, I32, Kind
from eqcombine.frontend.values import POISON, Constant, Term, Value, splat

_TESTS = frozenset({*PREDICATES, ops.IS_FPCLASS})
_SIGNS = frozenset({ops.FNEG, ops.FABS, ops.COPYSIGN})
_STEPS = frozenset({ops.SELECT, ops.FPEXT, ops.FPTOSI, ops.FPTOUI, *EXTREMES, *ROUNDINGS})
_LOGIC = frozenset({ops.AND, ops.OR, ops.XOR, ops.SELECT})
_ON_BITS = frozenset({ops.EQ, ops.NE, ops.SLT, ops.SGT, ops.ULT, ops.UGT, ops.AND})
_OPS = _TESTS | _SIGNS | _STEPS | WITH_ZERO | _LOGIC | _ON_BITS
_BLIND_TO_SIGN = WITH_ZERO | {ops.FMA, ops.SQRT, ops.FPTRUNC, ops.FDIV, ops.FREM}
"""These give a NaN of either sign for a NaN."""
_MAY_BE_TRIVIAL = (ops.FFALSE, ops.FTRUE, ops.IS_FPCLASS)
_MAY_IGNORE_SIGN = _BLIND_TO_SIGN | _TESTS | _SIGNS | _STEPS - {ops.SELECT}
_MAX_NODES, _MAX_FLOATS, _MAX_LEAVES, _MAX_CONSTANTS = 40, 2, 3, 4
_MAX_CLIMB, _MAX_USERS = 6, 8


def probed(editor: Editor, root: Instruction) -> Iterator[Change]:
    if root.op not in _OPS or not _is_about_floats(root, 3):
        return
    site, use = editor.site(root), _only_use(editor, root)
    never = _ruled_out(use) if use else 0
    for deep in (True, False):
        cut = _Cut(editor, site, deep)
        if cut.is_promising(bool(never)):
            yield from cut.changes(site, False)
            if use and never:
                cut.know(root, ALL & ~never)
                yield from cut.changes(use, False)
            elif use and root.op == ops.SELECT and use.user.op in _MAY_IGNORE_SIGN:
                yield from cut.changes(use, True)
        if not cut.went_deep:
            return


def _only_use(editor: Editor, root: Instruction) -> Site | None:
    if root.type.kind is not Kind.FLOAT or sum(islice(root.users.values(), 2)) != 1:
        return None
    (user,) = root.users
    return editor.site(user, user.args.index(root)) if user.block in editor.flow.rank else None


def _ruled_out(use: Site) -> int:
    """The classes in which `nofpclass` makes an operand poison, so that its value is free."""
    if use.user.op not in (ops.RET, ops.CALL, ops.INVOKE) or use.index is None:
        return 0
    function = use.flow.function
    return operand_promises(use.user, use.index, function.header, function.context).never


def _is_about_floats(value: Value, depth: int) -> bool:
    if value.op in _LOGIC and value.type.is_bool:
        return depth > 0 and any(_is_about_floats(arg, depth - 1) for arg in value.args[:2])
    if value.op in WITH_ZERO:
        return "nsz" not in value.flags and any(_is_zero(arg) for arg in value.args)
    if value.op in _ON_BITS:
        inner = value.args[0].args[0] if value.args[0].op == ops.AND else value.args[0]
        return _is_float_bits(inner) and value.args[1].op == ops.CONST
    return value.op in _OPS and value.args[value.op == ops.SELECT].type.kind is Kind.FLOAT


def _is_float_bits(value: Value) -> bool:
    if value.op != ops.BITCAST or value.type.kind is not Kind.INT:
        return False
    return value.args[0].type.kind is Kind.FLOAT and value.args[0].type.lanes == value.type.lanes


def _is_zero(value: Value) -> bool:
    return isinstance(value, Constant) and all(
        cell == POISON or not cell & value.type.mask >> 1 for cell in value.imm
    )


class _Cut:
    """One lane of an instruction and of what it reads, down to a few leaves.

    Unless it is `deep`, it stops at floats that are more than a change of sign.
    """

    def __init__(self, editor: Editor, site: Site, deep: bool) -> None:
        self.editor, self.site, self.deep = editor, site, deep
        self.went_deep = False
        self.dag = Dag()
        self.nodes: dict[Value, int] = {}
        self.leaves: list[Value] = []
        self.root = self._node(site.user)
        self.inner = [value for value in self.nodes if self.dag.nodes[self.nodes[value]].args]
        self.facts: list[Fact] = []
        self._fact_nodes: list[int] = []
        self._conjunctions: list[Value] = []

    def _opens(self, value: Value) -> bool:
        if value is self.site.user:
            return True
        if len(self.nodes) > _MAX_NODES or not isinstance(value, Instruction):
            return False
        if not (_is_about_floats(value, 12) or _is_float_bits(value)):
            return False
        if value.type.kind is Kind.FLOAT and value.op not in _SIGNS:
            if not self.deep:
                return False
            self.went_deep = True
        # Where LLVM has a choice of value, the other users must see the same one.
        chooses = OPERATIONS[value.op].arithmetic or value.flags & LOOSE
        return not chooses or value.op in _TESTS or value in self.site.dying

    def _node(self, value: Value) -> int:
        if value not in self.nodes:
            dag, type_ = self.dag, value.type.cells[0]
            if isinstance(value, Constant) and value.splat is not None:
                node = dag.const(type_, value.splat)
            elif _is_zero(value):
                node = dag.const(type_, 0)
            elif self._opens(value):
                node = dag.add(value.op, type_, tuple(map(self._node, value.args)), (), value.flags)
            else:
                node = dag.variable(type_, len(self.leaves))
                self.leaves.append(value)
            self.nodes[value] = node
        return self.nodes[value]

    def know(self, value: Value, mask: int) -> None:
        """Take it that a float is in these classes."""
        test = Term(ops.IS_FPCLASS, value.type.with_element(I1), (value, splat(I32, mask)))
        self.facts.append(Fact(test, exactly(1, 1), defined=False))
        args = self.nodes[value], self.dag.const(I32, mask)
        self._fact_nodes.append(self.dag.add(ops.IS_FPCLASS, I1, args))

    def is_promising(self, constrained: bool) -> bool:
        """Whether it is small enough to probe, and is more than one ordinary instruction."""
        root = self.site.user
        floats = [leaf for leaf in self.leaves if leaf.type.kind is Kind.FLOAT]
        constants = [v for v in self.nodes if isinstance(v, Constant) and v.type.kind is Kind.FLOAT]
        if (
            not 0 < len(floats) <= _MAX_FLOATS
            or len(self.leaves) > _MAX_LEAVES
            or len(constants) > _MAX_CONSTANTS
            or not all(leaf in floats or leaf.type.is_bool for leaf in self.leaves)
            or any(leaf.type.lanes != root.type.lanes for leaf in floats)
        ):
            return False
        for leaf in floats:
            if (mask := self._classes(leaf)) != ALL:
                self.know(leaf, mask)
        if len(floats) == 1:
            for fact in self._conditions(floats[0]):
                self._learn(fact, fact.value, bool(fact.known.value), 3)
        special = any(self._classes(each) & (NAN | INFINITE | ZERO) for each in constants)
        plain = len(self.inner) == 1 and len({*root.args}) == len(root.args) and not root.flags
        return not plain or special or constrained or bool(self.facts) or root.op in _MAY_BE_TRIVIAL

    def _classes(self, value: Value) -> int:
        return classes(value, self.editor.numbering, self.editor.legality.definedness.may_be_undef)

    def _conditions(self, leaf: Value) -> Iterator[Fact]:
        """The nearest branches that were taken, and assumes of a test of this value."""
        flow, root = self.editor.flow, self.site.user
        block = root.block
        for _ in range(_MAX_CLIMB):
            sources = flow.sources[block]
            if len(sources) == 1 and sources[0].terminator.op == ops.BR:
                yield from edge_facts(sources[0], block)
            if block is flow.order[0]:
                break
            block = flow.parent[block]
        near: list[Value] = [leaf]
        for _ in range(3):
            users = (u for v in near if isinstance(v, Local) for u in islice(v.users, _MAX_USERS))
            found = [user for user in users if user.op in _OPS or user.callee == "@llvm.assume"]
            near = [*found]
            for user in found:
                if user.callee == "@llvm.assume" and flow.available(user, root):
                    yield Fact(user.args[0], exactly(1, 1))

    def _learn(self, fact: Fact, condition: Value, holds: bool, depth: int) -> None:
        """Keep the parts of a condition that speak of the leaves alone."""
        op, args = condition.op, condition.args
        if op in _LOGIC:
            self._conjunctions.append(condition)
        if op == ops.XOR and args[1] is splat(I1, 1) and depth:
            self._learn(fact, args[0], not holds, depth - 1)
        elif op == ops.SELECT and args[1 + holds] is splat(I1, not holds) and depth:
            for arg in (args[0], args[2 - holds]):
                self._learn(fact, arg, holds, depth - 1)
        elif op == (ops.AND if holds else ops.OR) and depth:
            for arg in args:
                self._learn(fact, arg, holds, depth - 1)
        elif self._reads_only_leaves(condition, 4) and _is_about_floats(condition, 2):
            sides = self._node(condition), self.dag.const(I1, holds)
            self._fact_nodes.append(self.dag.add(ops.EQ, I1, sides))
            self.facts.append(fact)

    def _reads_only_leaves(self, value: Value, depth: int) -> bool:
        if value in self.nodes or (isinstance(value, Constant) and value.splat is not None):
            return True
        if not depth or not self._opens(value):
            return False
        return all(self._reads_only_leaves(arg, depth - 1) for arg in value.args)

    def changes(self, site: Site, up_to_sign: bool) -> Iterator[Change]:
        """With `up_to_sign` the site is one use, which may not tell NaNs or zeros apart."""
        query = Query(tuple(self.dag.nodes), self.root, self.root, tuple(self._fact_nodes))
        nodes, found = lookalikes(query, up_to_sign)
        existing = {self.nodes[value]: value for value in (*self.leaves, *self.inner)}

        def value(index: int) -> Value:
            op, scalar, args, imm, flags, _ = nodes[index]
            type_ = site.old.type.with_element(scalar)
            if op == ops.CONST:
                return splat(type_, imm[0])
            if index in existing:
                return existing[index]
            if op == ops.IS_FPCLASS:
                return Term(op, type_, (value(args[0]), splat(I32, nodes[args[1]].imm[0])))
            return Term(op, type_, [value(arg) for arg in args], (), flags)

        opened = [each for each, node in self.nodes.items() if nodes[node].args]
        inner, facts = [*opened, *self._conjunctions], list(dict.fromkeys(self.facts))
        arithmetic = up_to_sign and site.user.op in _BLIND_TO_SIGN
        values = {index: value(index) for index in found}
        for index, new in sorted(
            values.items(), key=lambda each: sum(site.needed(each[1]).values())
        ):
            if new.type is not site.old.type:
                continue
            if not arithmetic or _is_unseen(nodes, query._replace(new=index), site.user):
                yield Change(
                    site, new, ["float-probes"], facts, inner, conjecture=not arithmetic,
                    is_cut=True, one_way=True,
                )  # fmt: skip


def _is_unseen(nodes: list[Node], query: Query, user: Value) -> bool:
    """Whether arithmetic cannot tell two operands apart. A maximum with -inf stands in for it,
    having the same freedom with NaNs and zeros, and no rounding for the solver to follow."""
    dag, type_ = Dag(nodes), nodes[query.old].type
    least = dag.const(type_, float_bits(-math.inf, type_.bits))
    kept = {"nnan"} if user.op == ops.FDIV else {"nnan", "nsz"}  # A zero divisor signs an infinity.
    old, new = (
        dag.add(ops.MAXIMUM, type_, (node, least), (), user.flags & kept)
        for node in (query.old, query.new)
    )
    asked = query._replace(nodes=tuple(dag.nodes), old=old, new=new)
    return plausible(asked) and prove(asked, QUICK).proved
