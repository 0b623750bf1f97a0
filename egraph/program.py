"""All the rules as pieces of egglog, compiled once and kept on disk as Python keeps bytecode."""

import hashlib
import marshal
import os
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from egraph.language import read_rules, shipped_files
from egraph.schema import SIGNATURES, Piece, arity, operation_pieces
from frontend.semantics import operations

RuleFiles = tuple[tuple[str, str], ...]
"""The name and text of each."""

_Compiled = tuple[list[str], list[tuple[Any, ...]], frozenset[tuple[str, str, str]]]
_COMPILER = (
    "compiler",
    "computed",
    "language",
    "patterns",
    "program",
    "rule",
    "schema",
    "symbolic",
)


@dataclass(frozen=True, slots=True)
class Program:
    pieces: dict[str, Piece]
    waiting: dict[str, list[Piece]]
    """The pieces that need each table."""
    rule_names: list[str]
    """By the number under which a rule logs its firings."""
    flagged: frozenset[tuple[str, str, str]]
    """Where rules read a flag: its operation, the flag, and an operand's operation, or "in" and
    its user's, or nothing."""


@cache
def program(extra: RuleFiles = (), order: int | None = None) -> Program:
    """The shipped rules and a user's. `order` seeds a shuffle, which must change nothing."""
    names, rows, flagged = _stored((*shipped_files(), *extra))
    pieces = [Piece._make(row) for row in rows]
    if order is not None:
        random.Random(order).shuffle(pieces)
    waiting: dict[str, list[Piece]] = {}
    for piece in pieces:
        for need in dict.fromkeys(piece.needs):
            waiting.setdefault(need, []).append(piece)
    return Program({piece.name: piece for piece in pieces}, waiting, names, flagged)


def _stored(files: RuleFiles) -> _Compiled:
    """The store is disposable: one that is damaged, stale or out of reach is compiled again."""
    semantics = Path(operations.__file__).parent
    sources = [Path(__file__).with_stem(name) for name in _COMPILER]
    sources += [semantics / f"{name}.py" for name in ("algebra", "floats", "operations")]
    key = hashlib.sha256(repr(files).encode() + b"".join(path.read_bytes() for path in sources))
    path = platformdirs.user_cache_path("eqcombine") / f"rules-{key.hexdigest()[:32]}"
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return marshal.loads(stored[32:])  # type: ignore[no-any-return]
    compiled = _compile(files)
    body, draft = marshal.dumps(compiled), path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        for old in sorted(path.parent.glob("rules-*"), key=os.path.getmtime)[:-15]:
            old.unlink()
        draft.write_bytes(hashlib.sha256(body).digest() + body)
        draft.replace(path)
    return compiled


def _compile(files: RuleFiles) -> _Compiled:
    from egraph.compiler import compile_rule
    from egraph.rule import directed

    pieces = {piece.name: piece for piece in (*operation_pieces(), *_folding())}
    numbers: dict[str, int] = {}
    flagged: set[tuple[str, str, str]] = set()
    for file, text in files:
        for statement in read_rules(file, text):
            number = numbers.setdefault(statement.name, len(numbers))
            for rule in directed(statement, growth=True):
                new = compile_rule(rule, number, f"{statement.name} {len(pieces)}")
                pieces |= {piece.name: piece for piece in new}
                flagged.update(rule.flag_contexts())
    return list(numbers), [tuple(piece) for piece in pieces.values()], frozenset(flagged)


def _folding() -> Iterator[Piece]:
    """For each operation that egglog can compute, the rule that folds it on constants."""
    from egraph.compiler import compile_folding

    for op in SIGNATURES:
        if op not in ("splat", "select", "ptradd"):
            yield from compile_folding(op, arity(op))
