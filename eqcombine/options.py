"""Everything, besides the input, that an optimized function depends on."""

from typing import Literal, NamedTuple

Goal = Literal["speed", "size"]
Effort = Literal["fast", "normal", "max"]
Engine = Literal["egraph", "worklist"]


class RuleFile(NamedTuple):
    """A user's rules. They travel as text, so that a worker needs no shared file system."""

    name: str
    text: str


class Options(NamedTuple):
    goal: Goal = "speed"
    effort: Effort = "normal"
    prove: bool = False
    """Keep only the changes that the verifier proves."""
    rules: tuple[RuleFile, ...] = ()
    engine: Engine = "egraph"
    order: int | None = None
    """A seed that shuffles the rules."""
    both_ways: bool = False
    """Let the worklist combiner run `<=>` rules in both directions."""
    keep_blocks: bool = False
    """Leave the blocks, their order and their edges as they are."""
    measure: bool | None = None
    """Whether to compile candidates and keep the best. If None, the other options decide."""
    trials: int | None = None
    """How many candidates to compile for each function, in place of the effort's budget."""
    in_build: bool = False
    """Whether a build waits for it. It then searches less, and has no figures for a report."""

    @property
    def budgets(self) -> str:
        """The key to the tables in `policy.py`."""
        is_default = self.effort == "normal" and not self.rules and self.trials is None
        return "build" if self.in_build and is_default else self.effort

    @property
    def runners_up(self) -> bool:
        """Whether the optimizer keeps the candidates that tied with the code that it chose."""
        return self.measures and (self.effort == "max" or self.trials is not None)

    @property
    def measures(self) -> bool:
        if self.measure is not None:
            return self.measure
        wanted = self.goal == "size" or self.effort == "max"
        return self.trials is not None or (wanted and self.effort != "fast")
