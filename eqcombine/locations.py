"""Places in a program's source, from debug info."""

import re
from typing import NamedTuple

from eqcombine.frontend.context import Context
from eqcombine.frontend.module import unquoted

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_MAX_SCOPES = 64


class Location(NamedTuple):
    """What debug info does not give is empty."""

    file: str = ""
    line: str = ""
    column: str = ""

    def __str__(self) -> str:
        return ":".join(filter(None, self))


def locate(node: str, context: Context) -> Location:
    """The place that a `!dbg` node names. Its file is that of the nearest scope that has one."""

    def fields(node: str) -> dict[str, str]:
        return dict(_FIELD.findall(context.definitions.get(node, "")))

    scope = own = fields(node)
    if own.get("line", "0") == "0":
        return Location()
    for _ in range(_MAX_SCOPES):
        if "file" in scope or not scope:
            break
        scope = fields(scope.get("scope", ""))
    file = unquoted(fields(scope.get("file", "")).get("filename", ""))
    return Location(file, own["line"], own.get("column", ""))
