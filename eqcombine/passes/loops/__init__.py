"""What the phis of a loop do from trip to trip, which the e-graph cannot see."""

from eqcombine.extract.editor import Changed, Editor
from eqcombine.passes.loops.counters import merge_counters
from eqcombine.passes.loops.invariants import skip_first_trip, use_invariants
from eqcombine.passes.loops.through_phis import move_through_phi


def optimize_loops(editor: Editor, changed: Changed) -> None:
    flow = editor.flow
    headers = [block for block in flow.order if block in flow.headers]
    for header in headers:
        for phi in list(header.phis()):
            if not phi.dead:
                move_through_phi(editor, phi)
        entries = [each for each in flow.sources[header] if not flow.dominates(header, each)]
        latches = [each for each in flow.sources[header] if flow.dominates(header, each)]
        if len(entries) == len(latches) == 1:
            merge_counters(editor, list(header.phis()), entries[0], latches[0])
            for phi in list(header.phis()):
                if not phi.dead:
                    skip_first_trip(editor, phi, entries[0], latches[0])
    use_invariants(editor, [phi for header in headers for phi in header.phis()])
