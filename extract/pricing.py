"""Whether changes pay: the new code against the old, both priced by the same cost model."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from eqcombine.extract.change import Change
from eqcombine.extract.cost import Score
from eqcombine.extract.live_ranges import Extension, extension, lifetime, read_points
from eqcombine.extract.placement import Placement
from eqcombine.extract.site import Site
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.values import Term, Value


def pays(changes: Sequence[Change], placement: Placement) -> bool:
    """Whether the changes together lower the score, by no less than they add to live ranges.

    Their sites must share one set of dying instructions, as those of `Editor.sites` do.
    """
    site, costs = changes[0].site, changes[0].site.costs
    kept = {each: score for value in placement.reads for each, score in site.keeping(value).items()}
    if any(change.site.old in kept for change in changes):
        return False
    made = {term: position.block for term, position in placement.positions.items()}
    total = sum(kept.values()) + sum(costs.score(t, site.weight(b)) for t, b in made.items())
    if len(changes) == 1:
        is_better = site.prefers(changes[0].new, total)
    else:
        is_better = site.saves(total) and site.is_worth(total)
    if not is_better or not site.dying:
        return is_better

    gone = [each for each in site.dying if each not in kept and isinstance(each, Instruction)]
    frequency = site.flow.frequency
    old_time = sum(costs.cost(each) * frequency[each.block] for each in gone)
    new_time = sum(costs.cost(term) * frequency[block] for term, block in made.items())
    if new_time / costs.tolerated_slowdown > old_time:
        return False

    added = _extensions(site, placement.reads, placement.positions, gone)
    if any(added):
        added.subtract(_extensions(site, _reads_of(gone), {}, gone))
    saving = Score.of(site.total).cost - Score.of(total).cost
    spills = added[Extension.SPILL] * costs.spill * site.weight(site.block)
    if spills > 0:
        # A hoisted term must do better than break even, since it lengthens paths that ignore it.
        return spills < saving or (spills == saving and len(changes) == 1)
    # One more register only breaks a tie.
    return site.saves(total) or spills < 0 or added[Extension.INSTRUCTIONS] <= 0 or not costs.spill


def _reads_of(instructions: Collection[Instruction]) -> dict[Value, list[Instruction]]:
    reads: dict[Value, list[Instruction]] = {}
    for reader in instructions:
        for arg in reader.args:
            if isinstance(arg, Local):
                reads.setdefault(arg, []).extend(read_points(reader, arg))
    return reads


def _extensions(
    site: Site,
    reads: Mapping[Value, list[Instruction]],
    positions: Mapping[Term, Instruction],
    gone: Collection[Instruction],
) -> Counter[Extension]:
    """What live ranges must cross to reach these reads, where nothing else keeps them alive."""
    found: Counter[Extension] = Counter()
    for value, readers in reads.items():
        if isinstance(value, Local):
            found[extension(value, readers, gone, site.flow)] += 1
        elif isinstance(value, Term) and len(set(readers)) > 1:
            found[lifetime(positions[value], readers, gone, site.flow)] += 1
    return found
