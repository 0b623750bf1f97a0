"""A guard as it is written: its alternatives, and what its conditions are about."""

import ast
import itertools

from eqcombine.egraph.language.patterns import PatternError
from eqcombine.egraph.language.statements import MAX_INSTANCES

UNBOUNDED = ("eager", "final")
_GROWTH = ("exists", "folds", "const")
_LITERALS = ("true", "false", "inf", "nan")


def parse_guard(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def called(node: ast.expr) -> str:
    """The name of the function, if it is a call."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def bounds_growth(condition: ast.expr) -> bool:
    """Whether a condition only limits where a rule fires. The rule must be true without it."""
    return called(condition) in _GROWTH or ast.unparse(condition) in UNBOUNDED


def alternatives(guard: ast.expr | None) -> list[list[ast.expr]]:
    """The guard as a disjunction of conjunctions. A constant part is left whole."""
    if not isinstance(guard, ast.BoolOp):
        return [[guard] if guard else []]
    if isinstance(guard.op, ast.Or) and not variables(guard):
        return [[guard]]
    parts = [alternatives(part) for part in guard.values]
    if isinstance(guard.op, ast.Or):
        return [atoms for part in parts for atoms in part]
    products = list(itertools.islice(itertools.product(*parts), MAX_INSTANCES))
    if len(products) == MAX_INSTANCES:
        raise PatternError(f"its guard has more than the limit of {MAX_INSTANCES} alternatives")
    return [[atom for atoms in product for atom in atoms] for product in products]


def variables(node: ast.expr) -> list[str]:
    """The lower-case variables whose value, and not just whose width, it reads."""
    if isinstance(node, ast.Name):
        return [node.id] if node.id[0].islower() and node.id not in _LITERALS else []
    if called(node) == "width":
        return []
    children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    names = (name for each in children if isinstance(each, ast.expr) for name in variables(each))
    return list(dict.fromkeys(names))
