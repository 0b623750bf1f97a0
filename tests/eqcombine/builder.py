"""What the generators of random functions share."""

import random


class Builder:
    """`scope` has the type and the name of each value that dominates the next line."""

    def __init__(self, seed, scope):
        self.random, self.scope = random.Random(seed), scope
        self.lines, self.block, self.count = [], "entry", 0

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def emit(self, type_, text):
        name = f"%{self.fresh()}"
        self.scope.append((type_, name))
        self.lines.append(f"{name} = {text}")
        return name

    def enter(self, block):
        self.lines.append(f"{block}:")
        self.block = block
