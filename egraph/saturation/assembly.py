"""From rule files to all the pieces of an egglog program."""

from eqcombine.egraph.language.firing import needs_proof, runnable
from eqcombine.egraph.language.patterns import Pattern
from eqcombine.egraph.language.rule import Rule, matched, size
from eqcombine.egraph.language.statements import read_rules, shipped_files
from eqcombine.egraph.outlines import Outline, indexed
from eqcombine.egraph.saturation.compiler import compile_folding, compile_rule
from eqcombine.egraph.saturation.program import Compiled, RuleFiles
from eqcombine.egraph.saturation.schema import SIGNATURES, arity, operation_pieces
from eqcombine.frontend import ops

_NEVER_FOLDED = (ops.SPLAT, ops.SELECT, ops.PTRADD)


def assemble(extra: RuleFiles, light: bool) -> Compiled:
    pieces = {piece.name: piece for piece in operation_pieces()}
    for op in SIGNATURES:
        if op not in _NEVER_FOLDED:
            pieces |= {piece.name: piece for piece in compile_folding(op, arity(op))}
    numbers: dict[str, int] = {}
    outlines: set[Outline] = set()
    for file_index, file in enumerate((*shipped_files(), *extra)):
        for index, statement in enumerate(read_rules(*file)):
            number = numbers.setdefault(statement.name, len(numbers))
            for variant, rule in enumerate(runnable(statement, growth=True)):
                if not light or file in extra or _is_light(rule):
                    key = f"{file_index} {index} {variant}" if needs_proof(rule) else ""
                    new = compile_rule(rule, number, f"{statement.name} {len(pieces)}", key)
                    pieces |= {piece.name: piece for piece in new}
                    if not rule.required.keys().isdisjoint(matched(rule.left)):
                        outlines.add(_outline(rule.left, rule))
    return list(numbers), [tuple(piece) for piece in pieces.values()], indexed(outlines)


def _outline(pattern: Pattern, rule: Rule) -> Outline:
    if pattern.constant:
        return ops.CONST, pattern.imm if isinstance(pattern.imm, int) else None, ()
    if not pattern.is_node:
        return ops.VAR, pattern.imm, ()
    parts = tuple(_outline(arg, rule) for arg in pattern.args)
    return pattern.op, rule.required.get(pattern, frozenset()), parts


def _is_light(rule: Rule) -> bool:
    """Whether it shrinks a small pattern, with no need of facts or of other terms."""
    if rule.required or rule.existing or not all(guard.constant for guard in rule.guards):
        return False
    return len(matched(rule.left)) <= 2 and (size(rule.right) < size(rule.left) or rule.final)
