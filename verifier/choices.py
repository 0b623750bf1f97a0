"""The source's nondeterministic choices, such as a freeze or the bits of a NaN.

A proof may make each of them to suit the target, but only once in a run. Every other proof must
hold whatever the choice is.
"""

from bisect import bisect_right
from collections.abc import Iterable

from eqcombine.frontend import ops
from eqcombine.verifier.bdd import Condition
from eqcombine.verifier.workspace import Workspace


class Choices:
    """Created once the source has run. All later nodes count as the target's.

    A choice of the source either imitates another choice, or is left to the solver. With
    `none_free`, neither is allowed.
    """

    def __init__(self, space: Workspace, none_free: bool = False) -> None:
        self._space, self._graph = space, space.graph
        self.first_of_target = len(space.graph.nodes)
        self._none_free = none_free
        self.loops: list[tuple[int, int]] = []
        """For each loop that the target is in: its first node in the source, and in the target."""
        self._starts: list[int] = []
        """The first node of each block of the target. `_guards` has the guard of each."""
        self._guards: list[Condition] = []
        self._copies: dict[int, list[int]] = {}
        """The choices of the target that each one imitates. No run makes two of them."""
        self._solved: set[int] = set()
        self._unchanged: set[int] = set()
        self._relied_on: set[int] = set()
        """The nodes that the solver's choices depend on, so that it may not pick these in turn."""

    def enter_block(self, guard: Condition) -> None:
        """The target makes the nodes from now on under this guard."""
        self._starts.append(len(self._graph.nodes))
        self._guards.append(guard)

    def _guard(self, choice: int) -> Condition:
        return self._guards[bisect_right(self._starts, choice) - 1]

    def _original(self, choice: int) -> int:
        """The one choice that this one imitates, or else the choice itself."""
        copies = self._copies.get(choice, ())
        return copies[0] if choice < self.first_of_target and len(copies) == 1 else choice

    def may_imitate(self, own: int, other: int) -> bool:
        """Whether the source is still free to make its `own` choice just as `other` is made."""
        other = self._original(other)
        earlier = self._copies.get(own, [])
        if other in earlier:
            return True
        if self._none_free or own >= self.first_of_target or own in self._solved:
            return False
        if other < self.first_of_target:
            return other < own and not earlier
        if any(own < source and other >= target for source, target in self.loops):
            return False
        both, guard = self._space.bdd.both, self._guard(other)
        return not any(
            each < self.first_of_target or both(self._guard(each), guard) for each in earlier
        )

    def imitate(self, own: int, other: int) -> None:
        other = self._original(other)
        if other not in self._copies.setdefault(own, []):
            self._copies[own].append(other)

    def free(self, candidates: Iterable[int], given: list[int], where: Condition) -> list[int]:
        """The choices that the solver may make to suit the `given` nodes, which must not
        depend on them."""
        floor = self.first_of_target if self._none_free else self.loops[-1][0] if self.loops else 0
        open_ = [
            each
            for each in candidates
            if floor <= each < self.first_of_target
            and not (each in self._copies or each in self._solved or each in self._relied_on)
        ]
        hidden = self._reads(given, where, min(open_)) if open_ else set()
        return [each for each in open_ if each not in hidden]

    def solved(self, picked: list[int], given: list[int], where: Condition) -> None:
        if picked:
            self._solved.update(picked)
            self._relied_on |= self._reads(given, where, 0)

    def pass_on(self, nodes: list[int], new: int, where: Condition) -> bool:
        """Commits the choices among `nodes` to passing on the NaN of `new`, if all are free.

        An `fpext` only has to keep its operand's NaN, so it can serve any number of new nodes.
        """
        needed = [
            e for e in dict.fromkeys(nodes) if e in self._graph.choices and e not in self._unchanged
        ]
        if self.free(needed, [new], where) != needed:
            return False
        self.solved(needed, [new], where)
        self._unchanged.update(each for each in needed if self._graph.nodes[each].op == ops.FPEXT)
        return True

    def _reads(self, roots: list[int], where: Condition, lowest: int) -> set[int]:
        space, found = self._space, set[int]()
        pending, gates = list(roots), [where]
        while pending or gates:
            if gates:
                levels = space.bdd.support(gates.pop())
                pending += [space.conditions.atoms.get(each, -1) for each in levels]
            elif (index := pending.pop()) >= lowest and index not in found:
                found.add(index)
                node = self._graph.nodes[index]
                if index not in self._relied_on:
                    pending += node.args
                    gates += node.imm if node.op == ops.PHI else ()
        space.budget.spend(len(found))
        return found
