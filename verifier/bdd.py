"""Binary decision diagrams. They give every path condition one form, whatever blocks lead to it."""

import math
from collections.abc import Container, Iterable

from eqcombine.verifier.limits import Budget

Condition = int
"""A Boolean function, as the number of its root. Equal functions have equal numbers."""
Level = float
"""A variable, known by its place in the order. The highest is tested first."""

NEVER: Condition = 0
ALWAYS: Condition = 1


class Bdd:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.nodes: list[tuple[Level, Condition, Condition]] = [
            (-math.inf, NEVER, NEVER),
            (-math.inf, ALWAYS, ALWAYS),
        ]
        """For each condition: its first variable, and what remains if that is false or true."""
        self._unique: dict[tuple[Level, Condition, Condition], Condition] = {}
        self._chosen: dict[tuple[Condition, Condition, Condition], Condition] = {}
        self._restricted: dict[tuple[Condition, Condition], Condition] = {}
        self._variables = 0

    def variable(self, near: Level) -> Condition:
        """A new one, which is placed in the order just above `near`."""
        self._variables += 1
        return self._node(math.floor(max(near, 0)) + 1 - 1 / (self._variables + 1), NEVER, ALWAYS)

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
        if found is None:
            self._budget.spend(4)
            f, g, h = self.nodes[test], self.nodes[then], self.nodes[otherwise]
            level = max(f[0], g[0], h[0])
            _, f0, f1 = f if f[0] == level else (level, test, test)
            _, g0, g1 = g if g[0] == level else (level, then, then)
            _, h0, h1 = h if h[0] == level else (level, otherwise, otherwise)
            found = self._node(level, self.choose(f0, g0, h0), self.choose(f1, g1, h1))
            self._chosen[key] = found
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
        return self.choose(b, NEVER, a) == NEVER

    def union(self, conditions: Iterable[Condition]) -> Condition:
        result = NEVER
        for each in conditions:
            result = self.either(result, each)
        return result

    def restrict(self, condition: Condition, care: Condition) -> Condition:
        """A simpler condition that agrees with this one wherever `care` holds (Coudert, Madre)."""
        if condition <= ALWAYS or care <= ALWAYS:
            return condition
        if condition == care:
            return ALWAYS
        found = self._restricted.get((condition, care))
        if found is None:
            self._budget.spend(4)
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
