"""Rows of an earlier batch that are still in egglog's tables belong to no unit."""

from egglog import bindings

from egraph.canonical import Canonical
from egraph.normal_forms import unit_of
from egraph.saturation.loading import Batch
from egraph.saturation.schema import BASE, type_number
from frontend.types import I32, Kind


def test_only_the_firings_of_this_batch_are_counted():
    dag = Canonical()
    batch = Batch([unit_of(dag, [dag.const(I32, 1)])], first_group=5)
    egraph = bindings.EGraph()
    firings = "".join(
        f"(set (Fired {rule} {type_number(group, Kind.INT, 32)} (Row 0)) true)"
        for rule, group in enumerate((0, 4, 5))
    )
    egraph.run_program(*egraph.parse_program(BASE + firings))
    (graph,) = batch.read(egraph, egraph.freeze().functions, ["old", "older", "ours"], False)
    assert list(graph.fired.values()) == [["ours"]]
