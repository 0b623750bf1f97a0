"""Scoped alias analysis: the promises that `!alias.scope` and `!noalias` make together."""

import re
from collections.abc import Iterable

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.cycles import cycles_over
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction

_DECLARATION = "@llvm.experimental.noalias.scope.decl"
_DECLARED = re.compile(r"\(metadata (!\d+)\)")
_NODE = re.compile(r'"[^"]*"|!\d+')


class Scopes:
    """A scope that is declared in a cycle is a new one on each trip, so we make no use of it."""

    def __init__(self, flow: Flow, effects: list[Instruction]) -> None:
        self._context = context = flow.function.context
        declarations = [each for each in effects if each.callee == _DECLARATION]
        cycles = cycles_over(flow) if declarations else []
        self._renewed = {
            scope
            for each in declarations
            if cycles[flow.rank[each.block]]
            for scope in _declared(each, context)
        }
        self._excludes: dict[tuple[str, str], bool] = {}

    def disjoint(self, first: Instruction, second: Instruction) -> bool:
        return self._is_outside(first, second) or self._is_outside(second, first)

    def _is_outside(self, access: Instruction, other: Instruction) -> bool:
        """Whether, in some domain, `other` is `!noalias` with every scope of the access."""
        if "alias.scope" not in access.metadata or "noalias" not in other.metadata:
            return False
        lists = access.metadata["alias.scope"], other.metadata["noalias"]
        if lists not in self._excludes:
            own, excluded = (set(_operands(each, self._context)) for each in lists)
            shared = own - (excluded - self._renewed)
            self._excludes[lists] = bool(self._domains(own) - self._domains(shared))
        return self._excludes[lists]

    def _domains(self, scopes: Iterable[str]) -> set[str]:
        return {domain for each in scopes for domain in _operands(each, self._context)[1:2]}


def unused_declarations(instructions: list[Instruction], context: Context) -> list[Instruction]:
    """A scope says something only if one access is in it and another is `!noalias` with it."""
    declarations = [each for each in instructions if each.callee == _DECLARATION]
    if not declarations:
        return []

    def listed(kind: str) -> set[str]:
        lists = {each.metadata[kind] for each in instructions if kind in each.metadata}
        return {scope for each in lists for scope in _operands(each, context)}

    used = listed("alias.scope") & listed("noalias")
    return [each for each in declarations if used.isdisjoint(_declared(each, context))]


def _declared(declaration: Instruction, context: Context) -> list[str]:
    return [s for node in _DECLARED.findall(declaration.text) for s in _operands(node, context)]


def _operands(node: str, context: Context) -> list[str]:
    return _NODE.findall(context.definitions.get(node, ""))
