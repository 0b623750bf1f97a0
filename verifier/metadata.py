"""Whether the target's metadata promises more than the source's."""

import re
from collections.abc import Container

from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.verifier.text import Texts, spelled_out
from eqcombine.verifier.understood import HARMLESS, PROMISES

_NODE = re.compile(r'"[^"]*"|(!\d+)')
_ABOUT_ALIASING = frozenset({"tbaa", "tbaa.struct", "alias.scope", "noalias", "invariant.load"})
_PROVED_OF_LOADS = PROMISES | {"noundef"}
_MAX_ANCESTORS = 32


def operands(node: str, context: Context) -> list[str]:
    """The other nodes that a node lists."""
    return [each for each in _NODE.findall(context.definitions.get(node, node)) if each]


class Metadata:
    def __init__(self, source: Context, target: Context, texts: Texts) -> None:
        self._source, self._target, self._texts = source, target, texts

    def gained(self, old: Instruction | None, new: Instruction, proved: Container[str] = ()) -> str:
        """The first kind, if any, that `new` has and that does not follow from what `old` has."""
        for kind, node in new.metadata.items():
            if kind not in HARMLESS and kind not in proved:
                theirs = old.metadata.get(kind) if old else None
                if theirs is None or not self._follows(kind, theirs, node):
                    return f"!{kind}"
        return ""

    def gained_by_access(self, old: Instruction | None, new: Instruction, is_constant: bool) -> str:
        """Nothing writes to a constant, so to read it breaks no promise about aliasing."""
        return self.gained(
            old, new, _PROVED_OF_LOADS | _ABOUT_ALIASING if is_constant else _PROVED_OF_LOADS
        )

    def _follows(self, kind: str, old: str, new: str) -> bool:
        same = self._texts.same
        if same(old, new):
            return True
        olds, news = operands(old, self._source), operands(new, self._target)
        if kind == "noalias":
            return all(any(same(a, b) for a in olds) for b in news)
        if kind == "alias.scope":
            return self._has_wider_scopes(olds, news)
        return kind == "tbaa" and self._is_more_generic(old, new)

    def _has_wider_scopes(self, olds: list[str], news: list[str]) -> bool:
        """In each domain that the target names, it must list every scope that the source does."""
        same = self._texts.same
        for scope in news:
            domain = operands(scope, self._target)[-1]
            theirs = [each for each in olds if same(operands(each, self._source)[-1], domain)]
            if not theirs or not all(any(same(a, b) for b in news) for a in theirs):
                return False
        return True

    def _is_more_generic(self, old: str, new: str) -> bool:
        """Whether the target's type tag is that of a scalar type above the source's."""
        types, theirs = operands(new, self._target), operands(old, self._source)[1:2]
        text = self._target.definitions.get(new, "")
        if len(types) != 2 or text != f"!{{{types[0]}, {types[0]}, i64 0}}":
            return False
        for _ in range(_MAX_ANCESTORS):
            if len(theirs) != 1:
                break
            if self._texts.same(theirs[0], types[0]):
                return True
            theirs = operands(theirs[0], self._source)
        return False

    def gained_by_loop(self, olds: list[Instruction], news: list[Instruction]) -> set[str]:
        """The loop properties that only the target has, given the back branches of two loops."""

        def properties(branches: list[Instruction], context: Context) -> set[str]:
            nodes = [
                each.metadata["llvm.loop"] for each in branches if "llvm.loop" in each.metadata
            ]
            listed = (each for node in nodes for each in operands(node, context)[1:])
            texts = (context.definitions.get(each, "") for each in listed)
            return {spelled_out(each, context) for each in texts if each.startswith('!{!"')}

        return properties(news, self._target) - properties(olds, self._source)
