"""Where the members of a struct or an array come from."""

from collections.abc import Iterable, Iterator
from functools import cache

from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.semantics.moves import member_cells
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import POISON, Constant, Term, Value, constant, poison
from eqcombine.passes.moves.choices import chooser, chosen, inputs

Path = tuple[int, ...]

_MAX_CHAIN = 256
_MAX_JOINS = 48


def origin(value: Value, path: Path) -> tuple[Value, Path]:
    """The earliest value that holds a member, and its place there: none, if that is the member."""
    for _ in range(_MAX_CHAIN):
        if not path:
            break
        if isinstance(value, Constant):
            cells = value.imm[member_cells(value.type, path)]
            return constant(_member_type(value.type, path), cells), ()
        if value.op == ops.EXTRACTVALUE:
            value, path = value.args[0], value.imm + path
        elif value.op != ops.INSERTVALUE:
            break
        elif path[: len(value.imm)] == value.imm:
            value, path = value.args[1], path[len(value.imm) :]
        elif value.imm[: len(path)] != path:
            value = value.args[0]
        else:
            break
    return value, path


def _member_type(type_: Type, path: Path) -> Type:
    for index in path:
        type_ = type_.member(index)[0]
    return type_


def extracted(site: Site) -> Iterator[Value]:
    """The member from its origin, through the phis and selects that would die with it."""
    old = site.old

    @cache
    def member(value: Value, path: Path) -> Value:
        value, path = origin(value, path)
        if not path:
            return value
        if value in site.dying and value.op == ops.PHI and chooser(value, site.flow):
            return chosen(value, [member(each, path) for each in inputs(value, site.flow)])
        if value in site.dying and value.op == ops.SELECT:
            return chosen(value, [member(each, path) for each in value.args[1:]])
        return Term(ops.EXTRACTVALUE, old.type, (value,), path)

    if old.args[0].op in (ops.EXTRACTVALUE, ops.INSERTVALUE, ops.PHI, ops.SELECT):
        yield member(old.args[0], old.imm)


def _inserted(chain: Value) -> tuple[Value, dict[Path, Value], int]:
    """What a chain of inserts starts from, the members that last, and how many inserts it has."""
    members: dict[Path, Value] = {}
    steps = 0
    while chain.op == ops.INSERTVALUE and steps < _MAX_CHAIN:
        if not any(chain.imm[:length] in members for length in range(1, len(chain.imm) + 1)):
            members[chain.imm] = chain.args[1]
        chain, steps = chain.args[0], steps + 1
    return chain, members, steps


def _uncovered(type_: Type, paths: Iterable[Path]) -> set[int]:
    """The cells outside these members."""
    cells = range(len(type_.cells))
    return set(cells).difference(*(cells[member_cells(type_, path)] for path in paths))


def reassembled(site: Site) -> Value | None:
    """The aggregate that a chain of inserts puts together again, on top of poison or of itself."""
    type_, (base, members, _) = site.old.type, _inserted(site.old)
    if all(_is_member(value, base, path) for path, value in members.items()):
        return base
    if all(
        base.op == ops.CONST and base.imm[cell] == POISON for cell in _uncovered(type_, members)
    ):
        return _source(type_, members, site.flow)
    return None


def rebuilt(site: Site) -> Iterator[Value]:
    """A chain of inserts as the aggregate that it is made from, or without idle inserts."""
    type_, (base, members, steps) = site.old.type, _inserted(site.old)
    rest = _uncovered(type_, members)
    is_complete = all(base.op == ops.CONST and base.imm[cell] < 0 for cell in rest)
    if is_complete and (whole := _source(type_, members, site.flow)):
        yield whole
    if not rest and not isinstance(base, Constant):
        base, steps = poison(type_), steps + 1
    inserted = sum(len(each.type.cells) for each in members.values())
    overlapping = inserted + len(rest) > len(type_.cells)
    needed = [
        (path, value)
        for path, value in members.items()
        if overlapping or not _is_member(value, base, path)
    ]
    if len(needed) < steps:
        for path, value in reversed(needed):
            base = Term(ops.INSERTVALUE, type_, (base, value), path)
        yield base


def _is_member(value: Value, aggregate: Value, path: Path) -> bool:
    return value.op == ops.EXTRACTVALUE and value.args[0] is aggregate and value.imm == path


def _source(type_: Type, members: dict[Path, Value], flow: Flow) -> Value | None:
    """An aggregate that has these members."""
    joins = iter(range(_MAX_JOINS))

    @cache
    def source(*values: Value) -> Value | None:
        first = values[0]
        if first.op == ops.EXTRACTVALUE and first.args[0].type is type_:
            places = zip(values, members, strict=True)
            return (
                first.args[0] if all(_is_member(v, first.args[0], p) for v, p in places) else None
            )
        deciders = {chooser(value, flow) for value in values}
        if len(deciders) > 1 or None in deciders or next(joins, None) is None:
            return None
        sources = []
        for column in zip(*(inputs(value, flow) for value in values), strict=True):
            if (found := source(*column)) is None:
                return None
            sources.append(found)
        return chosen(first, sources)

    return source(*members.values())
