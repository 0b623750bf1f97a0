"""Type-based alias analysis: the promises that `!tbaa` access tags make."""

import re
from bisect import bisect_right

from eqcombine import policy
from eqcombine.frontend.ir import Function, Instruction

_TAG = re.compile(r"!\{(!\d+), (!\d+), i64 (\d+)(?:, i64 [01])?\}")
_TYPE = re.compile(r'!\{!"[^"]*"((?:, !\d+, i64 \d+)*|, !\d+)\}')
_FIELD = re.compile(r"(!\d+)(?:, i64 (\d+))?")

_Path = list[tuple[str, int]]


class TypeTags:
    """Knows the struct-path format that clang writes. Any other tag may alias everything."""

    def __init__(self, function: Function) -> None:
        self._nodes = function.context.definitions
        self._trusted = " sanitize_type " not in function.attributes
        self._paths: dict[str, _Path] = {}
        self._disjoint: dict[tuple[str, str], bool] = {}

    def tag(self, access: Instruction) -> str:
        return access.metadata.get("tbaa", "") if self._trusted else ""

    def disjoint(self, first: str, second: str) -> bool:
        if (first, second) not in self._disjoint:
            paths = self._path(first), self._path(second)
            self._disjoint[first, second] = all(paths) and _disjoint(*paths)
        return self._disjoint[first, second]

    def _path(self, tag: str) -> _Path:
        """Each type that the access lies in and its offset there, from the base to the root."""
        if tag not in self._paths:
            match = _TAG.fullmatch(self._nodes.get(tag, ""))
            self._paths[tag] = self._descend(match[1], int(match[3])) if match else []
        return self._paths[tag]

    def _descend(self, node: str, offset: int) -> _Path:
        path: _Path = []
        while len(path) < policy.TBAA_NESTING and (
            type_ := _TYPE.fullmatch(self._nodes.get(node, ""))
        ):
            path.append((node, offset))
            fields = _FIELD.findall(type_[1])
            if not fields:
                return path
            starts = [int(start or 0) for _, start in fields]
            index = bisect_right(starts, offset) - 1
            if index < 0:
                break
            node, offset = fields[index][0], offset - starts[index]
        return []


def _disjoint(first: _Path, second: _Path) -> bool:
    """Two accesses meet only if one's base type is on the other's path, at the same offset."""
    if first[-1][0] != second[-1][0]:
        return False
    for outer, inner in (first, second), (second, first):
        base, offset = inner[0]
        for node, place in outer:
            if node == base:
                return place != offset
    return True
