"""Binary decision diagrams. They give every path condition one form, whatever blocks lead to it."""

import math
from collections.abc import Container, Iterable

from eqcombine.verifier.limits import Budget, OutOfWork

Condition = int
"""A Boolean function, as the number of its root. Equal functions have equal numbers."""
Level = int
"""A variable, known by its place in the order. The highest is tested first."""

NEVER: Condition = 0
ALWAYS: Condition = 1
PLACE = 1 << 24
"""The order is divided into places of so many levels. No proof has the budget to fill one."""
_WORK_PER_NODE, _BATCH = 2, 256

_MAX_NODES = 200_000
"""Diagrams that pass this are growing exponentially."""

_Triple = tuple[Condition, Condition, Condition]


class Bdd:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.nodes: list[tuple[Level, Condition, Condition]] = [
            (0, NEVER, NEVER),
            (0, ALWAYS, ALWAYS),
        ]
        """For each condition: its first variable, and what remains if that is false or true."""
        self._unique: dict[tuple[Level, Condition, Condition], Condition] = {}
        self._chosen: dict[_Triple, Condition] = {}
        self._met: dict[_Triple, bool] = {}
        self._restricted: dict[tuple[Condition, Condition], Condition] = {}
        self._variables = 0

    def variable(self, near: Level) -> Condition:
        """A new variable, which is the highest in the same place as the level `near`."""
        self._variables += 1
        assert self._variables < PLACE
        return self._node(near - near % PLACE + self._variables, NEVER, ALWAYS)

    def literal(self, level: Level, value: bool) -> Condition:
        return self._node(level, int(not value), int(value))

    def top(self, condition: Condition) -> Level:
        return self.nodes[condition][0]

    def _node(self, level: Level, low: Condition, high: Condition) -> Condition:
        if low == high:
            return low
        node = level, low, high
        found = self._unique.setdefault(node, len(self.nodes))
        if found == len(self.nodes):
            self.nodes.append(node)
        return found

    def choose(self, test: Condition, then: Condition, otherwise: Condition) -> Condition:
        if test <= ALWAYS:
            return then if test else otherwise
        if then == test:
            then = ALWAYS
        if otherwise == test:
            otherwise = NEVER
        if then == otherwise:
            return then
        if then == ALWAYS and otherwise == NEVER:
            return test
        key = test, then, otherwise
        found = self._chosen.get(key)
        if found is None:  # Most of a large proof's time is spent here, and so this calls little.
            nodes = self.nodes
            (f, f0, f1), (g, g0, g1), (h, h0, h1) = nodes[test], nodes[then], nodes[otherwise]
            level = f if f > g and f > h else g if g > h else h
            if f != level:
                f0 = f1 = test
            if g != level:
                g0 = g1 = then
            if h != level:
                h0 = h1 = otherwise
            low = self.choose(f0, g0, h0) if f0 > ALWAYS else g0 if f0 else h0
            high = self.choose(f1, g1, h1) if f1 > ALWAYS else g1 if f1 else h1
            found = self._chosen[key] = low if low == high else self._node(level, low, high)
            if not len(self._chosen) % _BATCH:
                self._budget.spend(_WORK_PER_NODE * _BATCH)
                if len(nodes) > _MAX_NODES:
                    raise OutOfWork
        return found

    def meet(self, a: Condition, b: Condition, outside: Condition = NEVER) -> bool:
        """Whether both can be true while `outside` is false. This builds no diagram."""
        if not a or not b or outside in (ALWAYS, a, b):
            return False
        if not outside and (a == b or ALWAYS in (a, b)):
            return True
        key = a, b, outside
        found = self._met.get(key)
        if found is None:
            nodes = self.nodes
            (f, f0, f1), (g, g0, g1), (h, h0, h1) = nodes[a], nodes[b], nodes[outside]
            if f < g or f < h:
                f0 = f1 = a
            if g < f or g < h:
                g0 = g1 = b
            if h < f or h < g:
                h0 = h1 = outside
            found = self._met[key] = self.meet(f1, g1, h1) or self.meet(f0, g0, h0)
            if not len(self._met) % _BATCH:
                self._budget.spend(_WORK_PER_NODE * _BATCH)
        return found

    def both(self, a: Condition, b: Condition) -> Condition:
        return self.choose(a, b, NEVER) if a < b else self.choose(b, a, NEVER)

    def either(self, a: Condition, b: Condition) -> Condition:
        return self.choose(a, ALWAYS, b) if a < b else self.choose(b, ALWAYS, a)

    def without(self, a: Condition, b: Condition) -> Condition:
        return self.choose(b, NEVER, a)

    def negate(self, a: Condition) -> Condition:
        return self.choose(a, NEVER, ALWAYS)

    def implies(self, a: Condition, b: Condition) -> bool:
        return not self.meet(a, ALWAYS, b)

    def union(self, conditions: Iterable[Condition]) -> Condition:
        """Where any is true. They are combined in pairs, so few steps are on large diagrams."""
        level = sorted(conditions, key=self.top) or [NEVER]
        while len(level) > 1:
            level = [*map(self.either, level[::2], level[1::2]), *level[len(level) & ~1 :]]
        return level[0]

    def every(self, conditions: Iterable[Condition | None]) -> Condition | None:
        """Where all are true, or None as soon as one of them is None."""
        result = ALWAYS
        for each in conditions:
            if each is None:
                return None
            result = self.both(result, each)
        return result

    def restrict(self, condition: Condition, care: Condition) -> Condition:
        """A simpler condition that agrees with this one wherever `care` holds (Coudert, Madre)."""
        if condition <= ALWAYS or care <= ALWAYS:
            return condition
        if condition == care:
            return ALWAYS
        found = self._restricted.get((condition, care))
        if found is None:
            self._budget.spend(_WORK_PER_NODE)
            level, low, high = self.nodes[condition]
            top, care_low, care_high = self.nodes[care]
            if top > level:
                found = self.restrict(condition, self.either(care_low, care_high))
            elif top < level:
                found = self._node(level, self.restrict(low, care), self.restrict(high, care))
            elif NEVER in (care_low, care_high):
                found = self.restrict(*((low, care_low) if care_low else (high, care_high)))
            else:
                low, high = self.restrict(low, care_low), self.restrict(high, care_high)
                found = self._node(level, low, high)
            self._restricted[condition, care] = found
        return found

    def project(self, condition: Condition, kept: Container[Level], lowest: Level) -> Condition:
        """What a condition implies about some variables, of which `lowest` is the last."""
        found: dict[Condition, Condition] = {NEVER: NEVER}

        def visit(each: Condition) -> Condition:
            if each not in found:
                level, low, high = self.nodes[each]
                if level < lowest:
                    found[each] = ALWAYS
                elif level in kept:
                    found[each] = self._node(level, visit(low), visit(high))
                else:
                    found[each] = self.either(visit(low), visit(high))
            return found[each]

        result = visit(condition)
        self._budget.spend(len(found))
        return result

    def parts(self, condition: Condition, most: float = math.inf) -> list[Condition]:
        """The inner nodes of its diagram. The search stops once it has found more than `most`."""
        found = [condition] if condition > ALWAYS else []
        seen = {NEVER, ALWAYS, condition}
        for each in found:
            if len(found) > most:
                break
            for child in self.nodes[each][1:]:
                if child not in seen:
                    seen.add(child)
                    found.append(child)
        self._budget.spend(len(found))
        return found

    def support(self, condition: Condition) -> set[Level]:
        return {self.nodes[each][0] for each in self.parts(condition)}

    def cube(self, condition: Condition) -> dict[Level, bool]:
        """Values of some variables that make a condition true, the highest variable first."""
        values = {}
        while condition > ALWAYS:
            level, low, high = self.nodes[condition]
            values[level] = high != NEVER
            condition = high or low
        return values
