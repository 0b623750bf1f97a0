"""Writing the input into egglog's tables, and reading each saturated e-graph back from them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from eqcombine.egraph.analysis.transfer import proved_flags
from eqcombine.egraph.canonical import SIGNATURES
from eqcombine.egraph.language.patterns import QUERIES, allows
from eqcombine.egraph.language.typings import scalar_of
from eqcombine.egraph.saturation.native import bindings
from eqcombine.egraph.saturation.schema import (
    NODE_COLUMNS,
    TYPE_BITS,
    WIDTH_BITS,
    kind_and_width,
    table,
    type_letters,
    type_number,
)
from eqcombine.egraph.unit import Class, ENode, Saturated, Unit
from eqcombine.frontend import ops, types
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS, splat

_FLAGGED = {op for op in SIGNATURES if OPERATIONS[op].flags or OPERATIONS[op].trap}
_TYPE_PLACES = {
    op: [signature.replace(">", "").index(letter) for letter in type_letters(op)]
    for op, signature in SIGNATURES.items()
}
"""Which of a node's operands and result gives each of its type columns."""


Tables = dict[str, list[str]]
"""The lines of each input file."""


class Batch:
    """Numbers the nodes and types of several units. No type is shared, so no class ever is."""

    def __init__(self, first_group: int) -> None:
        self._first_group = first_group
        self._units: list[Unit] = []
        self._groups: list[tuple[int, Type]] = []
        self._other_types: list[list[Type]] = []
        self._nodes: list[tuple[int, int]] = []

    def add(self, units: Sequence[Unit]) -> Tables:
        tables: Tables = defaultdict(list)
        for unit in units:
            self._other_types.append([])
            self._load(len(self._units), unit, tables)
            self._units.append(unit)
        return tables

    @property
    def next_group(self) -> int:
        return self._first_group + len(self._groups)

    def _numbering(self, owner: int) -> Callable[[Type], int]:
        groups: dict[Type, int] = {}

        @cache
        def number(type_: Type) -> int:
            lanes = type_.with_element(types.I1)
            if lanes not in groups:
                groups[lanes] = self.next_group
                self._groups.append((owner, lanes))
            width = type_.bits
            if type_.kind >= Kind.POINTER:
                width = width if type_.kind is Kind.POINTER else len(self._other_types[owner])
                self._other_types[owner].append(type_)
            return type_number(groups[lanes], type_.kind, width) if width >> WIDTH_BITS == 0 else -1

        return number

    def _load(self, owner: int, unit: Unit, tables: Tables) -> None:
        dag, number = unit.dag, self._numbering(owner)
        nodes, known = dag.nodes, dag.known
        ids = {node: str(i) for i, node in enumerate(unit.loaded, len(self._nodes))}
        self._nodes += [(owner, node) for node in unit.loaded]
        for index, name in ids.items():
            op, type_, args, _, fast_math, _ = nodes[index]
            facts = known[index]
            value = dag.values.get(index)
            if value is None and facts.umin == facts.umax and type_.kind is Kind.INT:
                value = facts.umin
            if value is not None:
                tables["Const"].append(f"{name}\t{number(type_)}\t{value:d}")
            elif type_.kind is Kind.INT and facts != anything(facts.width):
                tables["Known"].append(f"{name}\t{_columns(facts)}")
            elif op not in _TYPE_PLACES or op in (ops.BITCAST, ops.SELECT):
                tables["Same"].append(f"{name}\t{name}")
            if not dag.is_operation(index):
                continue
            numbers = [number(nodes[(*args, index)[place]].type) for place in _TYPE_PLACES[op]]
            if numbers[0] < 0:
                continue
            columns = "\t".join(
                [*map(str, numbers), *[ids[arg] for arg in args], "0", "0"][:NODE_COLUMNS]
            )
            flags = fast_math or unit.flags.get(index, NO_FLAGS)
            if (
                fast_math
            ):  # The value without the fast-math flags is one of those that the flags allow.
                tables["Better"].append(f"{name}\t-{int(name) + 1}")
            elif op in _FLAGGED:
                flags |= proved_flags(op, type_.bits, tuple([known[arg] for arg in args]))
            tables["Node"].append(
                f"{table(op)}\t{-int(name) - 1 if fast_math else name}\t{columns}"
            )
            for flag in flags:
                if allows(op, flag):
                    tables["Node"].append(f"{table(op, flag)}\t{name}\t{columns}")
        tables["Same"] += [f"{ids[a]}\t{ids[b]}" for _, a, b in unit.equalities]
        for worse, better in unit.offers:
            tables["Better"].append(f"{ids[worse]}\t{ids[better]}")

    def _type(self, number: int) -> tuple[int, Type]:
        """The unit that a type number belongs to, and the type."""
        owner, lanes = self._groups[(number >> TYPE_BITS) - self._first_group]
        kind, width = kind_and_width(number)
        if kind == Kind.OTHER:
            return owner, self._other_types[owner][width]
        return owner, lanes.with_element(scalar_of(kind, width))

    def _is_leftover(self, number: int) -> bool:
        """Whether a type is of an earlier batch, some of whose rows outlive their deletion."""
        return number >> TYPE_BITS < self._first_group

    def read(
        self,
        egraph: bindings.EGraph,
        functions: Mapping[str, bindings.FrozenFunction],
        rule_names: list[str],
        cut_short: bool,
    ) -> dict[Unit, Saturated]:
        """If the run was `cut_short`, units in which rules were still firing say so."""
        results = [
            Saturated(
                pointer_bits=max((t.bits for t in others if t.kind is Kind.POINTER), default=0)
            )
            for others in self._other_types
        ]
        number = egraph.value_to_i64
        owners: dict[Class, Saturated] = {}

        @cache
        def typed(value: Any) -> tuple[Saturated, Type, Type]:
            if self._is_leftover(number(value)):
                return Saturated(), types.I1, types.I1
            owner, type_ = self._type(number(value))
            return results[owner], type_, type_.with_element(types.I1)

        for row in functions["Row"].rows:
            if (index := number(row.inputs[0])) >= 0:
                owner, loaded = self._nodes[index]
                results[owner].classes[loaded] = row.output
                owners[row.output] = results[owner]
        for row in functions["Const"].rows:
            _, type_column, value = row.inputs
            result, type_, _ = typed(type_column)
            result.contradictory |= row.output in result.constants
            result.constants[row.output] = splat(type_, egraph.value_to_bigint(value))
        for name, function in functions.items():
            head, _, flag = name.partition(".")
            op = Opcode(head)
            if flag == "op" and op in SIGNATURES:
                self._read_nodes(op, function.rows, typed, owners)
            elif op in SIGNATURES and flag.isalpha():
                start, flags = 1 + len(_TYPE_PLACES[op]), frozenset([flag])
                for row in function.rows:
                    columns = row.inputs
                    held, key = typed(columns[1])[0].flags, (columns[0], op, tuple(columns[start:]))
                    held[key] = held[key] | flags if key in held else flags
        for row in functions["Better"].rows:
            worse, better = row.inputs
            owners[worse].better.setdefault(worse, []).append(better)
        for row in functions["Fired"].rows:
            rule, type_column, cls = row.inputs
            result = typed(type_column)[0]
            result.fired.setdefault(cls, []).append(rule_names[number(rule)])
            if cut_short and egraph.value_to_bool(row.output):
                result.stopped_by = "iterations"
        for unit, result in zip(self._units, results, strict=True):
            for name, index, _ in unit.equalities:
                result.normalized.setdefault(result.classes[index], []).append(name)
        return dict(zip(self._units, results, strict=True))

    def _read_nodes(
        self,
        op: Opcode,
        rows: list[bindings.FrozenRow],
        typed: Callable[[Any], tuple[Saturated, Type, Type]],
        owners: dict[Class, Saturated],
    ) -> None:
        letter, start = SIGNATURES[op][-1], 1 + len(_TYPE_PLACES[op])
        column, which = (1, 2) if letter == "b" else (1 + type_letters(op).index(letter), 1)
        commutes = OPERATIONS[op].commutes
        for row in rows:
            columns = row.inputs
            if commutes and columns[-2] > columns[-1]:
                continue
            found, cls = typed(columns[column]), row.output
            result = owners[cls] = found[0]
            result.size += 1
            if row.subsumed and op != ops.SELECT:  # A select may still be wanted as a phi.
                continue
            enode = tuple.__new__(ENode, (op, found[which], tuple(columns[start:])))
            result.enodes.setdefault(cls, []).append(enode)


@lru_cache(maxsize=1 << 12)
def _columns(known: Known) -> str:
    mask = (1 << known.width) - 1
    return "\t".join(str(getattr(known, field) & mask) for field in QUERIES.values())
