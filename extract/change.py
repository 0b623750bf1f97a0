"""A candidate: a proposed replacement, on its way to being checked and committed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from eqcombine.egraph.facts import Fact
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.values import Term, Value


@dataclass(slots=True)
class Change:
    """`new` has the total value of `site.old`, wherever the facts hold and that is not poison.

    Its terms carry only flags that hold there too.
    """

    site: Site
    new: Value
    reasons: Sequence[str] = ()
    """The rules and normal forms behind it."""
    facts: Sequence[Fact] = ()
    inner: Collection[Value] | None = None
    """The instructions that the equality looks into, if the proposer knows."""
    leaves: Collection[int] = ()
    """The canonical nodes that it took as unknowns, so that it holds whatever their values."""
    conjecture: bool = False
    """Whether nothing vouches for it, so that the solver must."""
    is_cut: bool = False
    """Whether `inner` is all that a proof should look into, for the facts too."""
    one_way: bool = False
    """Whether the total value may change where it was poison, or in the bits of a NaN."""
    runners_up: Sequence[tuple[Value, int]] = ()
    """The other candidates for the site, with their packed scores."""

    def compared(self) -> tuple[Value, Value]:
        """The two values of which one must refine the other. An operand may be equal only where
        its user reads it, as in a select's arm, so then they are the user before and after."""
        site = self.site
        user = site.user
        if site.index is None or not user.pure or user.op in (ops.PHI, ops.OPAQUE):
            return site.old, self.new
        args = [self.new if index == site.index else arg for index, arg in enumerate(user.args)]
        return user, Term(user.op, user.type, args, user.imm, user.flags - {"disjoint"})
