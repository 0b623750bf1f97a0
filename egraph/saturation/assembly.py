"""Compiling the rule files to the commands of an egglog program."""

from collections.abc import Sequence
from typing import Any

from eqcombine.egraph.canonical import SIGNATURES
from eqcombine.egraph.language.firing import needs_proof, runnable
from eqcombine.egraph.language.rule import Rule, matched, size
from eqcombine.egraph.language.statements import read_rules, shipped_files
from eqcombine.egraph.rule_index import Entry, index_entry
from eqcombine.egraph.saturation.compiler import compile_folding, compile_rule
from eqcombine.egraph.saturation.schema import arity, operation_declarations
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

_NEVER_FOLDED = (ops.SPLAT, ops.SELECT, ops.PTRADD)

Compiled = tuple[list[str], list[tuple[Any, ...]], dict[Opcode, list[Entry]]]
"""The names of the rules, the fields of each declaration, and the entries of the rule index."""


def assemble(extra: Sequence[tuple[str, str]], light: bool) -> Compiled:
    declarations = {declaration.name: declaration for declaration in operation_declarations()}
    for op in SIGNATURES:
        if op not in _NEVER_FOLDED:
            declarations |= {
                declaration.name: declaration for declaration in compile_folding(op, arity(op))
            }
    numbers: dict[str, int] = {}
    index: dict[Opcode, list[Entry]] = {}
    for file_index, file in enumerate((*shipped_files(), *extra)):
        for position, statement in enumerate(read_rules(*file)):
            number = numbers.setdefault(statement.name, len(numbers))
            for variant, rule in enumerate(runnable(statement, growth=True)):
                if not light or file in extra or _is_light(rule):
                    key = f"{file_index} {position} {variant}" if needs_proof(rule) else ""
                    new = compile_rule(rule, number, f"{statement.name} {len(declarations)}", key)
                    declarations |= {declaration.name: declaration for declaration in new}
                    entry, entries = index_entry(rule), index.setdefault(rule.left.op, [])
                    if any(entry[-1]) and entry not in entries:
                        entries.append(entry)
    return list(numbers), [tuple(declaration) for declaration in declarations.values()], index


def _is_light(rule: Rule) -> bool:
    """Whether a rule shrinks a small pattern, with no need of facts or of other terms."""
    if rule.required or rule.existing or not all(guard.constant for guard in rule.guards):
        return False
    return len(matched(rule.left)) <= 2 and (size(rule.right) < size(rule.left) or rule.final)
