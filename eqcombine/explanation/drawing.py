"""An e-graph as boxes of nodes, written for Graphviz or laid out as SVG."""

from dataclasses import dataclass
from html import escape
from statistics import fmean

_CHARACTER, _HEIGHT, _PAD, _GAP, _RISE = 7.3, 24, 8, 24, 64
_MARK, _MARK_FILL, _PLAIN = "#1a7f37", "#c9f0d3", "#8c959f"
_DOT_FILL = f', style=filled, fillcolor="{_MARK_FILL}", class=extracted'
_SVG_STYLE = (
    f"svg{{background:#fff}} text{{font:12px monospace}} rect,path{{fill:#fff;stroke:{_PLAIN}}}"
    ".class{fill:#f6f8fa;fill-opacity:.8;stroke-dasharray:4}"
    f".extracted{{fill:{_MARK_FILL};stroke:{_MARK};stroke-width:2}}"
    "path.plain,path.extracted{fill:none}"
)


@dataclass(frozen=True, slots=True)
class DrawnNode:
    label: str
    operands: tuple[int, ...]
    """The numbers of their classes."""
    extracted: bool


@dataclass(frozen=True, slots=True)
class DrawnClass:
    label: str
    """The input's values that are in it."""
    nodes: tuple[DrawnNode, ...]


Drawing = tuple[DrawnClass, ...]
"""Each class but a leaf has a node whose operands all come earlier."""


def as_dot(drawing: Drawing) -> str:
    lines = ["digraph egraph {", "  compound=true;", "  node [shape=box, fontname=monospace];"]
    edges = []
    for number, cls in enumerate(drawing):
        lines.append(f"  subgraph cluster{number} {{ style=dashed; label={_quoted(cls.label)};")
        for place, node in enumerate(cls.nodes):
            name, colour = f"n{number}_{place}", f'color="{_MARK if node.extracted else _PLAIN}"'
            fill = _DOT_FILL if node.extracted else ""
            lines.append(f"    {name} [label={_quoted(node.label)}, {colour}{fill}];")
            for index, to in enumerate(node.operands):
                head = "" if to == number else f", lhead=cluster{to}"
                edges.append(f"  {name} -> n{to}_0 [{colour}, taillabel={index}{head}];")
        lines.append("  }")
    return "\n".join([*lines, *edges, "}\n"])


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))


def as_svg(drawing: Drawing) -> str:
    """Operands hang below their users, and leave each node from left to right."""
    corners = _corners(drawing)
    boxes, edges = [], []
    for cls, (left, top) in zip(drawing, corners, strict=True):
        boxes.append(_box(left, top, _width(cls), 2 * _HEIGHT, "class"))
        boxes.append(f'<text x="{left + _PAD:.0f}" y="{top + 13}">{escape(cls.label)}</text>')
        x, y = left + _PAD, top + _HEIGHT - 6
        for node in cls.nodes:
            width, kind = _span(node.label), "extracted" if node.extracted else "plain"
            boxes.append(_box(x, y, width, _HEIGHT, kind))
            boxes.append(f'<text x="{x + _PAD:.0f}" y="{y + 16}">{escape(node.label)}</text>')
            for index, to in enumerate(node.operands, 1):
                x1, y1 = x + width * index / (len(node.operands) + 1), y + _HEIGHT
                x2, y2 = corners[to][0] + _width(drawing[to]) / 2, corners[to][1]
                curve = f"M{x1:.0f} {y1}C{x1:.0f} {y1 + 40} {x2:.0f} {y2 - 40} {x2:.0f} {y2}"
                edges.append(f'<path class="{kind}" d="{curve}"/>')
            x += width + _PAD
    ends = [(x + _width(cls), y) for cls, (x, y) in zip(drawing, corners, strict=True)]
    width = max((x for x, _ in ends), default=0) + _GAP
    height = max((y for _, y in ends), default=0) + 2 * _HEIGHT + _GAP
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}">'
    return "\n".join([head, f"<style>{_SVG_STYLE}</style>", *edges, *boxes, "</svg>\n"])


def _corners(drawing: Drawing) -> list[tuple[float, int]]:
    """The top left corner of each class: above its earlier operands, centred if there is room."""
    below = [
        [to for node in cls.nodes for to in node.operands if to < number]
        for number, cls in enumerate(drawing)
    ]
    levels: list[int] = []
    for operands in below:
        levels.append(1 + max((levels[to] for to in operands), default=-1))
    middles: dict[int, float] = {}
    top = max(levels, default=0)
    for level in range(top + 1):
        wishes = [
            (fmean([middles[to] for to in below[number]] or [0]), number)
            for number, own in enumerate(levels)
            if own == level
        ]
        free = float(_GAP)
        for wish, number in sorted(wishes):
            half = _width(drawing[number]) / 2
            middles[number] = max(wish, free + half)
            free = middles[number] + half + _GAP
    return [
        (middles[number] - _width(cls) / 2, _GAP + (top - levels[number]) * (2 * _HEIGHT + _RISE))
        for number, cls in enumerate(drawing)
    ]


def _span(label: str) -> float:
    return len(label) * _CHARACTER + 2 * _PAD


def _width(cls: DrawnClass) -> float:
    return max(_span(cls.label), _PAD + sum(_span(node.label) + _PAD for node in cls.nodes))


def _box(x: float, y: float, width: float, height: float, kind: str) -> str:
    size = f'width="{width:.0f}" height="{height}"'
    return f'<rect class="{kind}" x="{x:.0f}" y="{y}" {size} rx="4"/>'
