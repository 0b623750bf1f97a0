"""A page that needs no other file, and its tables.

Every `str` given to these functions is shown as text. Only `Html` is markup.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files


@dataclass(frozen=True, slots=True)
class Html:
    markup: str


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    target: str
    """A relative URL, already quoted."""


@dataclass(frozen=True, slots=True)
class Listing:
    title: str
    code: str


Cell = str | int | float | Link | None


@dataclass(frozen=True, slots=True)
class Row:
    cells: Sequence[Cell]
    listings: Sequence[Listing] = ()
    """A click on the row shows them side by side, with their differences from the first marked."""


def element(tag: str, /, *children: Html | str, **attributes: object) -> Html:
    """In an attribute's name, `_` stands for `-` and is dropped at the end: `class_`, `data_x`."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for name, value in attributes.items()
    )
    inner = "".join(each.markup if isinstance(each, Html) else escape(each) for each in children)
    return Html(f"<{tag}{written}>{inner}</{tag}>")


def page(title: str, *body: Html) -> str:
    assets = files(__package__)
    style, script = (Html((assets / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    head = element(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        element("title", title),
        element("style", style),
    )
    content = element("body", element("h1", title), *body, element("script", script))
    text = f"<!doctype html>\n{element('html', head, content, lang='en').markup}\n"
    return text.encode(errors="replace").decode()  # a file's name need not be Unicode


def plain_table(rows: Sequence[Sequence[str]]) -> Html:
    """A few rows, of which the first is the heading."""
    heading = element("tr", *(element("th", cell) for cell in rows[0]))
    body = (element("tr", *(element("td", cell) for cell in row)) for row in rows[1:])
    return element("table", heading, *body, class_="plain")


def live_table(columns: Sequence[str], rows: Iterable[Row]) -> Html:
    """Any number of rows, to sort and filter. The browser draws only those that it shows."""
    # A text that many rows share, or that an optimizer left alone, is stored once.
    texts: dict[str, int] = {}
    data = {
        "columns": columns,
        "rows": [
            [
                [[c.text, c.target] if isinstance(c, Link) else c for c in row.cells],
                [[each.title, texts.setdefault(each.code, len(texts))] for each in row.listings],
            ]
            for row in rows
        ],
        "texts": list(texts),
    }
    stored = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return element("div", element("script", Html(stored), type="application/json"), class_="live")
