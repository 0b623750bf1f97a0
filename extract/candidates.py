"""Turning a saturated e-graph into candidates for the sites of a function."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from eqcombine import policy
from eqcombine.egraph.unit import Class, Saturated
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.search import Extractor, Plan, Selectors
from eqcombine.extract.site import Site
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.operations import VALUE_CHANGING
from eqcombine.frontend.values import Constant, Term, Value


def candidates(
    extractor: Extractor, site: Site, cls: Class, plans: Sequence[Plan]
) -> Iterator[Change]:
    """A change for each plan that gains, with the rules that led to it."""
    graph = extractor.lowerings.graph
    for plan in plans:
        if site.gains(plan.value):
            classes = [*graph.refinements(cls), *map(extractor.classes.get, terms_in(plan.value))]
            rules = {
                n for c in classes for n in (*graph.fired.get(c, ()), *graph.normalized.get(c, ()))
            }
            others = [(other.value, other.score) for other in plans if other is not plan]
            yield Change(site, plan.value, sorted(rules) or ["analysis"], runners_up=others)


def is_reusable(value: Value) -> bool:
    """Whether a new term may read it. A constant with a lane of poison stands in the e-graph for
    one without, and so is not a true member of its class."""
    return min(value.imm) >= 0 if isinstance(value, Constant) else not isinstance(value, Term)


def selectors(
    numbering: ValueNumbering, joins: Iterable[Block], classes: Mapping[int, Class] | None = None
) -> Selectors:
    """The conditions that tell each join's edges apart, as classes or else as value numbers."""
    found: dict[Block, list[tuple[Class, bool]]] = {block: [] for block in joins}
    for block, bits in found.items():
        for value, when_set in numbering.selectors(block):
            node, is_plain = numbering.dag.literal(numbering.node(value))
            # A selector on which no input depends was not loaded, and is a class of its own.
            cls = node if classes is None else classes.get(node, (node,))
            bits.append((cls, is_plain == when_set))
    return found


class Classes:
    """Which e-class of the function's e-graph each of its values is in, as the function changes."""

    def __init__(self, numbering: ValueNumbering, graph: Saturated) -> None:
        nodes = numbering.nodes.items()
        self.of = {value: graph.classes[node] for value, node in nodes if node in graph.classes}
        self._members: dict[Class, list[Value]] = {}

    def offer(self, value: Value, cls: Class) -> None:
        """Let new terms reuse a value."""
        self.of[value] = cls
        self._members.setdefault(cls, []).append(value)

    def members(self, cls: Class) -> Sequence[Value]:
        """The first value that was offered, and the latest ones."""
        found, most = self._members.get(cls, []), policy.MEMBERS_SEARCHED
        return found if len(found) <= most else [found[0], *found[-most:]]

    def evict(self, users: Collection[Instruction]) -> list[Instruction]:
        """An operand of these was refined to another total value, so they and all that reads them
        leave their classes. Returns those that did.

        A fast-math instruction is a leaf, which rules see through only a few at a time.
        """
        evicted: dict[Instruction, None] = {}
        pending = [(user, policy.FAST_MATH_REACH) for user in users]
        for user, reach in pending:
            if user.pure and user not in evicted:
                evicted[user] = None
                if user in (members := self._members.get(self.of.pop(user, None), [])):
                    members.remove(user)
                reach -= bool(user.flags & VALUE_CHANGING)
                pending += [(each, reach) for each in user.users if reach]
        return list(evicted)


def is_inert(instruction: Instruction) -> bool:
    """Whether it only adds a constant to an opaque pointer. Many do, and none can gain."""
    if instruction.op != ops.GEP or any(index.op != ops.CONST for index in instruction.args[1:]):
        return False
    return instruction.args[0].op in (ops.ARGUMENT, ops.ALLOCA, ops.LOAD, ops.CALL)
