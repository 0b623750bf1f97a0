"""A scatter plot of the e-graph's cost against a rival's, with a link on each dot."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

from eqcombine.comparison.results import EGRAPH, FunctionComparison
from eqcombine.pages.shell import Html, element

_WIDTH, _HEIGHT = 310, 150
_LEFT, _TOP, _RIGHT, _BOTTOM = 52, 8, 18, 36
_RATIOS = (0.5, 0.7, 1, 1.4, 2)
"""A dot beyond these is drawn on the edge."""


def scatter(functions: Sequence[FunctionComparison], names: Sequence[str], rival: str) -> Html:
    """Both axes are logarithmic. Functions that would be drawn on one spot share a dot."""
    costs = [(each.measures[EGRAPH].cost, each.measures[rival].cost) for each in functions]
    decades = max(1, math.ceil(math.log10(max([1.0, *(theirs for _, theirs in costs)]))))
    spots = defaultdict(list)
    for index, (ours, theirs) in enumerate(costs):
        verdict = functions[index].verdict(rival)
        x, y = _across(theirs, decades), _down(max(ours, 1) / max(theirs, 1))
        spots[verdict != "tie", verdict, x, y].append(index)
    dots = []
    for (_, verdict, x, y), (first, *others) in sorted(spots.items()):  # Ties lie underneath.
        hint = "{}: cost {:,.1f} against {:,.1f}".format(names[first], *costs[first])
        title = element("title", f"{hint}, and {len(others):,} more" if others else hint)
        target = urlencode({"open": first, "left": rival, "right": EGRAPH})
        dot = element("circle", title, cx=x, cy=y, r=3, class_=verdict)
        dots.append(element("a", dot, href=f"#{target}", tabindex=-1))
    box = f"{-_LEFT} {-_TOP} {_LEFT + _WIDTH + _RIGHT} {_TOP + _HEIGHT + _BOTTOM}"
    return element(
        "figure",
        element("figcaption", f"Each function's cost against {rival}"),
        element("svg", *_axes(decades), *dots, viewBox=box),
    )


def _axes(decades: int) -> Iterator[Html]:
    for decade in range(0, decades + 1, math.ceil(decades / 6)):
        x, label = _across(10**decade, decades), f"1e{decade}" if decade > 3 else str(10**decade)
        yield element("line", x1=x, y1=0, x2=x, y2=_HEIGHT)
        yield element("text", label, x=x, y=_HEIGHT + 16, text_anchor="middle")
    for ratio in _RATIOS:
        yield element("line", x1=0, y1=_down(ratio), x2=_WIDTH, y2=_down(ratio))
        yield element("text", f"{ratio:g}", x=-6, y=_down(ratio) + 4, text_anchor="end")
    yield element("text", "the rival's cost", x=_WIDTH / 2, y=_HEIGHT + 31, text_anchor="middle")
    upright = f"translate(-36 {_HEIGHT / 2}) rotate(-90)"
    yield element("text", "egraph / rival (lower wins)", transform=upright, text_anchor="middle")


def _across(cost: float, decades: int) -> int:
    return round(math.log10(max(cost, 1)) / decades * _WIDTH)


def _down(ratio: float) -> int:
    return round(_HEIGHT / 2 * (1 - math.log2(min(max(ratio, _RATIOS[0]), _RATIOS[-1]))))
