"""From rule files to all the pieces of an egglog program."""

from collections import Counter
from collections.abc import Iterator

from egraph.language.patterns import Pattern
from egraph.language.rule import Rule, directed, matched, size
from egraph.language.statements import read_rules, shipped_files
from egraph.outlines import Outline, indexed
from egraph.saturation.compiler import compile_folding, compile_rule
from egraph.saturation.program import Compiled, RuleFiles
from egraph.saturation.schema import SIGNATURES, Piece, arity, operation_pieces

_NEVER_FOLDED = ("splat", "select", "ptradd")


def assemble(extra: RuleFiles, light: bool) -> Compiled:
    pieces = {piece.name: piece for piece in operation_pieces()}
    for op in SIGNATURES:
        if op not in _NEVER_FOLDED:
            pieces |= {piece.name: piece for piece in compile_folding(op, arity(op))}
    numbers: dict[str, int] = {}
    outlines: set[Outline] = set()
    for file in (*shipped_files(), *extra):
        for statement in read_rules(*file):
            number = numbers.setdefault(statement.name, len(numbers))
            for rule in directed(statement, growth=True):
                if not light or file in extra or _is_light(rule):
                    new = compile_rule(rule, number, f"{statement.name} {len(pieces)}")
                    pieces |= {piece.name: piece for piece in new}
                    if not rule.required.keys().isdisjoint(matched(rule.left)):
                        outlines.add(_outline(rule.left, rule))
    return list(numbers), [tuple(piece) for piece in _staged(pieces)], indexed(outlines)


def _outline(pattern: Pattern, rule: Rule) -> Outline:
    if pattern.constant:
        return "const", pattern.imm if isinstance(pattern.imm, int) else None, ()
    if not pattern.is_node:
        return "var", pattern.imm, ()
    parts = tuple(_outline(arg, rule) for arg in pattern.args)
    return pattern.op, rule.required.get(pattern, frozenset()), parts


def _staged(pieces: dict[str, Piece]) -> Iterator[Piece]:
    """Each rule with all the tables that it needs, in the order in which to ask for them:
    operations, views and edges, the most shared first. So a rare edge is declared only for a rule
    that has all else. Edges themselves wait until a rule asks."""
    readers = Counter(need for piece in pieces.values() for need in piece.needs)

    def sources(name: str) -> tuple[str, ...]:
        return pieces[name].needs if name in pieces else ()

    def with_sources(names: tuple[str, ...]) -> set[str]:
        return {each for name in names for each in (name, *with_sources(sources(name)))}

    def turn(name: str) -> tuple[int, int, str]:
        return ("<" in name) + bool(sources(name)), -readers[name], name

    for piece in pieces.values():
        if piece.stage == "edge":
            yield piece._replace(needs=(), uses=piece.uses + piece.needs)
        else:
            yield piece._replace(needs=tuple(sorted(with_sources(piece.needs), key=turn)))


def _is_light(rule: Rule) -> bool:
    """Whether it shrinks a small pattern, with no need of facts or of other terms."""
    if rule.required or rule.existing or not all(guard.constant for guard in rule.guards):
        return False
    return len(matched(rule.left)) <= 2 and (size(rule.right) < size(rule.left) or rule.final)
