"""Declarations of alias scopes, which the target may drop only where that promises no more."""

from eqcombine.frontend.ir import Function, Instruction
from eqcombine.verifier.attributes import SCOPE_DECLARATION
from eqcombine.verifier.bdd import NEVER, Condition
from eqcombine.verifier.metadata import operands
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.source import Source
from eqcombine.verifier.state import Event, Outcome
from eqcombine.verifier.text import Texts, quoted, template


class ScopeDeclarations:
    def __init__(self, source: Source, prover: Prover, texts: Texts) -> None:
        self._source, self._prover, self._texts, self._bdd = source, prover, texts, source.space.bdd
        declarations = source.events.get(SCOPE_DECLARATION, ())
        self._matched: dict[Event, Condition] = dict.fromkeys(declarations, NEVER)
        """For each declaration of the source, where the target makes it too."""

    def match(self, event: Event) -> Outcome:
        state, scopes = event.state, _scopes(event.instruction)
        for old, matched in self._matched.items():
            overlap = self._bdd.both(state.guard, old.state.guard)
            is_due = old.state.last_event <= state.last_event and matched != old.state.guard
            if overlap and is_due and self._texts.same(_scopes(old.instruction), scopes):
                self._matched[old] = self._bdd.either(matched, state.guard)
                break
        return Outcome(-1, state.memory[None], state.last_event, [state.guard])

    def check(self, target: Function) -> None:
        """A scope that is declared in a loop holds within one iteration. Without the declaration it
        would hold across them, so a target that uses the scope must keep it."""
        source = self._source
        used = _listed(target, "alias.scope") & _listed(target, "noalias")
        for old, matched in self._matched.items():
            if any(old.instruction.block in each.loop.blocks for each in source.iterations):
                scopes = operands(_scopes(old.instruction), source.context)
                if any(self._texts.partner(each) in used for each in scopes):
                    obligation = f"that the target can do without {quoted(old.instruction)}"
                    missing = self._bdd.without(old.state.guard, matched)
                    self._prover.require_never(missing, obligation)


def _scopes(declaration: Instruction) -> str:
    return template(declaration).partition("(metadata ")[2].partition(")")[0]


def _listed(function: Function, kind: str) -> set[str]:
    lists = (each.metadata.get(kind, "") for each in function.instructions())
    return {scope for each in lists for scope in operands(each, function.context)}
