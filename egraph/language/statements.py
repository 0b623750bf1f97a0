"""The rule language: from the text of a `.rules` file to statements, one for each named rule."""

import ast
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from eqcombine.egraph.language.mirror import conditions_of, map_operands, mirror_image

_SHIPPED = Path(__file__).parents[1] / "rules"
_PRELUDE = "common.rules"

MAX_INSTANCES = 1000
_MAX_LENGTH = 2000
"""Limits on one rule: how many it may stand for, and its characters and expanded terms."""

_ENTRY = re.compile(r"^\S.*(?:\n(?:[ \t].*)?$)*", re.MULTILINE)
_RULE = re.compile(
    r"(?P<mirrored>mirrored )?(?P<name>[\w-]+):(?P<left>.+?)(?P<arrow><=>|=>|~>)(?P<right>.+?)"
    r"(?:\bif\b(?P<guard>.+?))?(?P<family>(?:\bfor\b.+)?)"
)
_LET = re.compile(r"let (\w+)(?:\(([\w, ]*)\))? *=(.+)")
_NAMED_LOGIC = re.compile(r"(^|[(,=] ?|\bin )(and|or)\b(?=\(|,|\)| for| *$)")


class RuleError(Exception):
    """A rule is malformed or false. The message names the file, the line and the cause."""


@dataclass(frozen=True, slots=True)
class Statement:
    """One member of a rule's family, with every `let` written out."""

    name: str
    place: str
    member: str
    """What the `for` clauses chose: `op=add`."""
    left: ast.expr
    arrow: str
    right: ast.expr
    guard: ast.expr | None
    text: str
    """The rule as it was written, after its name."""
    shipped: bool
    """Whether it is one of our own rules."""
    mirrored: bool
    """Whether the rule also stands for its mirror image."""

    def error(self, cause: str) -> RuleError:
        member = f" ({self.member})" if self.member else ""
        return RuleError(f"{self.place}: rule {self.name}{member}: {cause}")


@dataclass(slots=True)
class _Definitions:
    macros: dict[str, tuple[list[str], ast.expr]] = field(default_factory=dict)
    names: dict[str, ast.expr] = field(default_factory=dict)


@cache
def shipped_files() -> tuple[tuple[str, str], ...]:
    """The name and text of each of our own rule files."""
    return tuple((path.name, path.read_text("utf-8")) for path in sorted(_SHIPPED.glob("*.rules")))


def read_rules(file: str, text: str) -> list[Statement]:
    """A file sees its own `let` lines and those of `common.rules`."""
    definitions = _Definitions()
    if file != _PRELUDE:
        list(_read(_PRELUDE, (_SHIPPED / _PRELUDE).read_text("utf-8"), definitions))
    return list(_read(file, text, definitions))


def _read(file: str, text: str, definitions: _Definitions) -> Iterator[Statement]:
    shipped = (file, text) in shipped_files()
    text = "\n".join(line.partition("#")[0] for line in text.removeprefix("\ufeff").splitlines())
    if stray := re.match(r"\s*?^[ \t]+\S", text, re.MULTILINE):
        line = stray[0].count("\n") + 1
        raise RuleError(f"{file}:{line}: an indented line must continue a rule")
    seen: set[str] = set()
    for entry in _ENTRY.finditer(text):
        line = text.count("\n", 0, entry.start()) + 1
        place, source = f"{file}:{line}", " ".join(entry[0].split())
        try:
            if len(source) > _MAX_LENGTH:
                raise SyntaxError(f"longer than the limit of {_MAX_LENGTH} characters")
            if let := _LET.fullmatch(source):
                _define(let, definitions)
            elif rule := _RULE.fullmatch(source):
                if rule["name"] in seen:
                    raise SyntaxError(f"another rule is already named {rule['name']}")
                seen.add(rule["name"])
                for statement in _family(rule, place, definitions, shipped):
                    yield statement
                    if statement.mirrored:
                        yield _mirror(statement)
            else:
                raise SyntaxError("expected `name: pattern => result` or `let name = ...`")
        except SyntaxError as error:
            raise RuleError(f"{place}: {error.msg}") from None
        except (RecursionError, ValueError):
            raise RuleError(f"{place}: too deeply nested, or not text") from None


def _parse(text: str) -> ast.expr:
    """`and` and `or` may also be named as operations, which Python's grammar forbids."""
    text = text.strip()
    try:
        return ast.parse(_NAMED_LOGIC.sub(r"\1\2_", text), mode="eval").body
    except SyntaxError as error:
        raise SyntaxError(f"{error.msg} in `{text}`") from None


def _define(let: re.Match[str], definitions: _Definitions) -> None:
    body = _expand(_parse(let[3]), definitions.names, definitions)
    if let[2] is None:
        definitions.names[let[1]] = body
    else:
        definitions.macros[let[1]] = (let[2].replace(",", " ").split(), body)


def _family(
    rule: re.Match[str], place: str, definitions: _Definitions, shipped: bool
) -> Iterator[Statement]:
    clauses = [_choices(each, definitions) for each in re.split(r"\bfor\b", rule["family"])[1:]]
    left, right = _parse(rule["left"]), _parse(rule["right"])
    guard = rule["guard"] and _parse(rule["guard"])
    for count, picks in enumerate(itertools.product(*clauses)):
        if count == MAX_INSTANCES:
            raise SyntaxError(f"stands for more than the limit of {MAX_INSTANCES} rules")
        chosen = {name: value for pick in picks for name, value in pick.items()}
        names = definitions.names | chosen
        yield Statement(
            name=rule["name"],
            place=place,
            member=", ".join(f"{name}={ast.unparse(v).rstrip('_')}" for name, v in chosen.items()),
            left=_expand(left, names, definitions),
            arrow=rule["arrow"],
            right=_expand(right, names, definitions),
            guard=_expand(guard, names, definitions) if guard else None,
            text=rule[0].partition(":")[2].strip(),
            shipped=shipped,
            mirrored=bool(rule["mirrored"]),
        )


def _mirror(statement: Statement) -> Statement:
    conditions = conditions_of(statement.left)
    if not conditions:
        raise SyntaxError("a mirrored rule must match a select whose condition is a variable")
    return replace(
        statement,
        member=f"{statement.member}, mirrored" if statement.member else "mirrored",
        left=mirror_image(statement.left, conditions),
        right=mirror_image(statement.right, conditions),
        guard=statement.guard and mirror_image(statement.guard, conditions),
    )


def _choices(clause: str, definitions: _Definitions) -> list[dict[str, ast.expr]]:
    """`a, b in (x, y), (z, w)`. A named list among the choices stands for its members."""
    targets, found, listed = clause.partition(" in ")
    names = targets.replace(",", " ").split()
    if not (found and names):
        raise SyntaxError(f"expected `for name in a, b` but found `for{clause}`")

    def members(node: ast.expr) -> Iterator[list[ast.expr]]:
        parts = node.elts if isinstance(node, ast.Tuple) else [node]
        if len(parts) == len(names) and not any(isinstance(each, ast.Tuple) for each in parts):
            yield parts
        elif isinstance(node, ast.Tuple):
            for part in parts:
                yield from members(part)
        else:
            raise SyntaxError(f"each choice must have {len(names)} parts in `for{clause}`")

    listing = _expand(_parse(listed), definitions.names, definitions)
    return [dict(zip(names, parts, strict=True)) for parts in members(listing)]


def _expand(tree: ast.expr, names: Mapping[str, ast.expr], definitions: _Definitions) -> ast.expr:
    def visit(node: ast.expr, names: Mapping[str, ast.expr]) -> ast.expr:
        if next(steps) > _MAX_LENGTH:
            raise SyntaxError(f"expands to more than the limit of {_MAX_LENGTH} terms")
        if isinstance(node, ast.Name):
            return names.get(node.id, node)
        node = map_operands(node, lambda operand: visit(operand, names))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            parameters, body = definitions.macros.get(node.func.id, ([], None))
            if body and len(parameters) != len(node.args):
                raise SyntaxError(f"{node.func.id} takes {len(parameters)} arguments")
            if body:
                return visit(body, dict(zip(parameters, node.args, strict=True)))
        return node

    steps = itertools.count()
    return visit(tree, names)
