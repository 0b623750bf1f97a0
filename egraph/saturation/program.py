"""The rules as an egglog program, compiled once and kept on disk as Python keeps bytecode.

A build of the package holds the shipped rules ready compiled. Others go to the user's cache folder.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import random
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from eqcombine.egraph.rule_index import RuleIndex
from eqcombine.egraph.saturation.schema import Declaration
from eqcombine.frontend import semantics

if TYPE_CHECKING:
    from eqcombine.egraph.saturation.assembly import Compiled

RuleFiles = tuple[tuple[str, str], ...]
"""The name and the text of each file."""

_HERE = Path(__file__).parents[1]
_BUILT = _HERE / "compiled"
_SOURCES = (
    "language/*.py",
    "saturation/*.py",
    "canonical.py",
    "matching.py",
    "rule_index.py",
    "rules/*.rules",
)
_KEPT = 16


@dataclass(frozen=True, slots=True)
class Program:
    declarations: dict[str, Declaration]
    waiting: dict[str, list[Declaration]]
    """For each table, the declarations whose first need it is."""
    rule_names: list[str]
    """The name of each rule, at the number under which it logs its firings."""
    index: RuleIndex
    extra: RuleFiles
    """The user's rules."""


@cache
def program(extra: RuleFiles = (), order: int | None = None, light: bool = False) -> Program:
    """The shipped rules, or with `light` only the small ones that shrink, and a user's.

    `order` seeds a shuffle, which must change nothing.
    """
    names, rows, index = _read(_BUILT / _key(extra, light)) or _cached(extra, light)
    declarations = [Declaration._make(row) for row in rows]
    if order is not None:
        random.Random(order).shuffle(declarations)
    waiting: dict[str, list[Declaration]] = {}
    for declaration in declarations:
        if declaration.needs:
            waiting.setdefault(declaration.needs[0], []).append(declaration)
    return Program(
        {declaration.name: declaration for declaration in declarations},
        waiting,
        names,
        RuleIndex(index),
        extra,
    )


def precompile() -> None:
    """Compile the shipped rules into the package, as it is built."""
    from eqcombine.egraph.saturation.assembly import assemble

    for old in _BUILT.glob("rules-*"):
        old.unlink()
    for light in (False, True):
        _write(_BUILT / _key((), light), assemble((), light))


def _key(extra: RuleFiles, light: bool) -> str:
    table = Path(semantics.__file__).parent
    sources = [path for pattern in _SOURCES for path in sorted(_HERE.glob(pattern))]
    sources += [table / f"{name}.py" for name in ("algebra", "floats", "operations")]
    text = repr((extra, light)).encode() + b"".join(path.read_bytes() for path in sources)
    return f"rules-{hashlib.sha256(text).hexdigest()[:32]}"


def _cached(extra: RuleFiles, light: bool) -> Compiled:
    """The cache is disposable: what is damaged or out of reach is compiled again."""
    from platformdirs import user_cache_path

    path = user_cache_path("eqcombine") / _key(extra, light)
    if compiled := _read(path):
        return compiled
    from eqcombine.egraph.saturation.assembly import assemble

    compiled = assemble(extra, light)
    with suppress(OSError):
        _write(path, compiled)
        for old in sorted(path.parent.glob("rules-*"), key=os.path.getmtime)[:-_KEPT]:
            old.unlink()
    return compiled


def _read(path: Path) -> Compiled | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            compiled: Compiled = marshal.loads(stored[32:])
            return compiled
    return None


def _write(path: Path, compiled: Compiled) -> None:
    body, draft = marshal.dumps(compiled, 4), path.with_suffix(f".{os.getpid()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(hashlib.sha256(body).digest() + body)
    draft.replace(path)
