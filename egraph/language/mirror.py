"""The mirror image of a rule about selects: the same rule with its conditions negated.

`select(~c, a, b)` is always loaded as `select(c, b, a)`. So the image has the arms of those selects
swapped, and `~c` wherever else the rule has `c`.
"""

import ast
import copy
from collections.abc import Callable


def conditions_of(pattern: ast.expr) -> set[str]:
    """The variables that are the conditions of its selects."""
    return {name for node in ast.walk(pattern) if (name := _condition(node))}


def mirror_image(node: ast.expr, conditions: set[str]) -> ast.expr:
    match node:
        case ast.Call(select, [condition, a, b]) if _condition(node) in conditions:
            arms = [mirror_image(arm, conditions) for arm in (b, a)]
            return ast.Call(select, [condition, *arms], [])
        case ast.UnaryOp(ast.Invert() | ast.Not(), ast.Name(name)) if name in conditions:
            return ast.Name(name)
        case ast.Name(name) if name in conditions:
            return ast.UnaryOp(ast.Invert(), node)
    return map_operands(node, lambda operand: mirror_image(operand, conditions))


def map_operands(node: ast.expr, function: Callable[[ast.expr], ast.expr]) -> ast.expr:
    """A copy of an expression, with a function applied to each expression directly in it."""
    node = copy.copy(node)
    for name, child in ast.iter_fields(node):
        if isinstance(child, ast.expr):
            setattr(node, name, function(child))
        elif isinstance(child, list) and child and isinstance(child[0], ast.expr):
            setattr(node, name, [function(each) for each in child])
    return node


def _condition(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Name("select"), [ast.Name(name), _, _]):
            return name
    return ""
