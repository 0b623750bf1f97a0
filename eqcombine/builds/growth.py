"""The last word on size, where a build's code generator is not the one that we measure with."""

import re
from collections import Counter
from collections.abc import Callable

from eqcombine.extract.measure.codegen import counted_sections
from eqcombine.frontend.module import unquoted
from eqcombine.report import Result

_SECTION_PREFIX = re.compile(r"^\.(?:text|rodata)\.(?:(?:hot|unlikely|startup|exit|split)\.)?")


def grown_functions(result: Result, compile: Callable[[str], bytes], theirs: bytes) -> list[str]:
    """The changed functions that the build's own code generator makes larger.

    `compile` gives an object to set beside `theirs`. If that is larger, and no one function is to
    blame, then all are.
    """
    changed = [function.name for function in result.functions if function.changes]
    if not changed:
        return []
    before, after = _sizes(theirs), _sizes(compile(result.text))
    grown = [name for name in changed if after[unquoted(name)] > before[unquoted(name)]]
    return grown or (changed if after.total() > before.total() else [])


def _sizes(code: bytes) -> Counter[str]:
    """Bytes of code and constants, by the symbol that their section is named for."""
    sizes: Counter[str] = Counter()
    for name, _, content in counted_sections(code):
        sizes[_SECTION_PREFIX.sub("", name.decode(errors="replace"))] += len(content)
    return sizes
