"""Shifting up and back down extends a low part, which may exist already.

A rule cannot say this, since only the shift's amount gives the part's type.
"""

from collections.abc import Iterator

from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend.semantics.dag import Row
from eqcombine.frontend.types import integer


def equal_extensions(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    for row in rows:
        op, type_, args, _, _ = dag.rows[row]
        if op == "ashr" and 0 < (amount := dag.values.get(args[1], 0)) < type_.bits:
            inner = dag.rows[args[0]]
            if inner.op == "shl" and inner.args[1] == args[1]:
                narrow = type_.with_element(integer(type_.bits - amount))
                part = dag.index.get(Row("trunc", narrow, inner.args[:1]))
                if part is not None:
                    yield row, dag.node("sext", type_, part)
