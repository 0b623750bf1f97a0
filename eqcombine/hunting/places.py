"""Source lines, from debug info."""

import re

from frontend.context import Context
from frontend.syntax import unescape

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_MAX_SCOPES = 64


def source_line(location: str, context: Context) -> str:
    """`file:line` for a `!dbg` node, or nothing if it names no line."""

    def fields(node: str) -> dict[str, str]:
        return dict(_FIELD.findall(context.definitions.get(node, "")))

    scope = fields(location)
    line = scope.get("line", "0")
    for _ in range(_MAX_SCOPES):
        if line == "0" or not scope:
            break
        if name := fields(scope.get("file", "")).get("filename"):
            return f"{unescape(name[1:-1]).decode(errors='replace')}:{line}"
        scope = fields(scope.get("scope", ""))
    return ""
