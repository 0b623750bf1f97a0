"""Everything that one attempt at a proof builds, and that both functions share."""

from collections.abc import Container

from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.verifier.aliasing import Aliasing
from eqcombine.verifier.bdd import Bdd
from eqcombine.verifier.conditions import Conditions
from eqcombine.verifier.facts import Facts
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.identities import simplified
from eqcombine.verifier.limits import Budget
from eqcombine.verifier.memory import Memory
from eqcombine.verifier.samples import Samples
from eqcombine.verifier.solving import Solver


class Workspace:
    def __init__(
        self,
        source: Function,
        budget: Budget,
        solver: Solver,
        clobbered: Container[tuple[Block, Instruction]],
    ) -> None:
        self.budget, self.solver = budget, solver
        self.graph = graph = Graph(source.context.layout, simplified)
        self.bdd = bdd = Bdd(budget)
        self.conditions = conditions = Conditions(graph, bdd)
        self.facts = Facts(graph, bdd, conditions)
        self.aliasing = aliasing = Aliasing(graph, source)
        self.memory = Memory(graph, bdd, conditions, aliasing, budget, source.context, clobbered)
        self.samples = Samples(graph, bdd, conditions, budget)
        self.sizes: dict[int, int] = {}
        """For an alloca, a global or an argument, how many bytes it is known to point to."""
