"""The functions that are passed through, because they are too large or too deeply nested."""

import re
from collections.abc import Mapping
from functools import lru_cache

from eqcombine.frontend.module import count_instructions
from eqcombine.frontend.syntax import NAME
from eqcombine.outcome import Task

MAX_INSTRUCTIONS = 200_000
MAX_NESTING = 64
"""Of types and constants, which are read by recursion."""

_AS_PARENTHESES = bytes.maketrans(b"[{<]}>", b"((()))")
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in b'([{<)]}>"')
_QUOTED = re.compile(rb'"[^"]*"')
_TYPE_NAME = re.compile(rf"%{NAME}")


def exceeded_limit(task: Task) -> str | None:
    """Why the function must be passed through, or None if it may be optimized."""
    definitions = task.context.definitions
    if count_instructions(task.text) > MAX_INSTRUCTIONS:
        return f"over the limit of {MAX_INSTRUCTIONS:,} instructions"
    if (
        _brackets_too_deep(task.text)
        or any(map(_definition_too_deep, definitions.values()))
        or _types_too_deep(definitions)
    ):
        return f"a type or constant is nested over the limit of {MAX_NESTING} levels"
    return None


def _brackets_too_deep(text: str) -> bool:
    """Reduce the text to its brackets, and strip the innermost pairs once for each level."""
    brackets = _QUOTED.sub(b"", text.encode().translate(_AS_PARENTHESES, _OTHER_BYTES))
    for _ in range(MAX_NESTING):
        if b"()" not in brackets:
            return False
        brackets = brackets.replace(b"()", b"")
    return b"()" in brackets


# Thousands of functions may reach the same large table.
_definition_too_deep = lru_cache(maxsize=1024)(_brackets_too_deep)


def _types_too_deep(definitions: Mapping[str, str]) -> bool:
    """Whether named types contain each other in too long a chain."""
    level = {name for name in definitions if name[0] == "%"}
    if len(level) <= MAX_NESTING:
        return False
    for _ in range(MAX_NESTING):
        level = {inner for name in level for inner in _TYPE_NAME.findall(definitions[name])}
        level &= definitions.keys()
    return bool(level)
