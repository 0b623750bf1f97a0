"""The finished function saturated once more, and each small region of it extracted by ILP."""

from collections.abc import Generator

from eqcombine.egraph.normal_forms import unit_of
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.extract.candidates import Classes, is_reusable
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.ilp import solve
from eqcombine.extract.lowering import Lowerings
from eqcombine.extract.regions import Region, is_movable, regions
from eqcombine.extract.selection import attempt
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Value
from eqcombine.frontend.writer import name_new_instructions


def extract_by_ilp(editor: Editor) -> Generator[list[Unit], list[Saturated], None]:
    """The report lists each region as optimal in its e-graph, or as open."""
    flow, numbering, report = editor.flow, editor.numbering, editor.report
    movable = (
        [i for i in block if i.pure and is_movable(i) and not i.pinned] for block in flow.order
    )
    groups = [region for instructions in movable for region in regions(instructions)]
    if not groups:
        return
    [graph] = yield [unit_of(numbering.dag, [numbering.node(i) for each in groups for i in each])]
    name_new_instructions(editor.function)

    def position(value: Value) -> tuple[int, float]:
        return (
            (flow.rank.get(value.block, -1), value.position)
            if isinstance(value, Instruction)
            else (-1, 0)
        )

    classes, lowerings = Classes(numbering, graph).of, Lowerings(graph)
    members: dict[Class, list[Value]] = {}
    for value in sorted(classes, key=position):
        if is_reusable(value) and value.op != ops.EDGE:
            members.setdefault(classes[value], []).append(value)
    for instructions in groups:
        if live := [each for each in instructions if not each.dead]:
            label = f"{live[0].name} to {live[-1].name}"
            region = Region(live, classes, members, lowerings, flow)
            is_optimal = not graph.contradictory and _improve(editor, region)
            (report.optimal_regions if is_optimal else report.open_regions).append(label)


def _improve(editor: Editor, region: Region) -> bool:
    """Returns whether the region is now known to be optimal."""
    model = region.model(editor.costs)
    if model is None:
        return False
    solution = solve(model)
    replacements = dict(region.replacements(solution))
    sites = editor.sites(list(replacements))
    changes = [Change(site, replacements[site.user], ["exact-extraction"]) for site in sites]
    return (not changes or attempt(editor, *changes) is not None) and solution.is_optimal
