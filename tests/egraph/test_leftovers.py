"""Rows of an earlier batch that are still in egglog's tables belong to no unit."""

from egglog import bindings

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normal_forms import unit_of
from eqcombine.egraph.saturation.loading import Batch
from eqcombine.egraph.saturation.schema import BASE, type_number
from eqcombine.frontend.types import I32, Kind


def test_only_the_firings_of_this_batch_are_counted():
    dag = Canonical()
    batch, unit = Batch(first_group=5), unit_of(dag, [dag.const(I32, 1)])
    batch.add([unit])
    egraph = bindings.EGraph()
    firings = "".join(
        f"(set (Fired {rule} {type_number(group, Kind.INT, 32)} (Row 0)) true)"
        for rule, group in enumerate((0, 4, 5))
    )
    egraph.run_program(*egraph.parse_program(BASE + firings))
    graphs = batch.read(egraph, egraph.freeze().functions, ["old", "older", "ours"], False)
    assert list(graphs[unit].fired.values()) == [["ours"]]
