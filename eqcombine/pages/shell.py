"""A page that needs no other file, and the elements that it is made of.

Every `str` given to these functions is shown as text. Only `Html` is markup.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files

from eqcombine.options import Options
from eqcombine.report import heading


@dataclass(frozen=True, slots=True)
class Html:
    markup: str


def element(tag: str, /, *children: Html | str, **attributes: object) -> Html:
    """In an attribute's name, `_` stands for `-` and is dropped at the end: `class_`, `data_x`."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for name, value in attributes.items()
    )
    inner = "".join(each.markup if isinstance(each, Html) else escape(each) for each in children)
    return Html(f"<{tag}{written}>" if tag == "input" else f"<{tag}{written}>{inner}</{tag}>")


def page(title: str, overview: Sequence[Html], data: object, scripts: Sequence[str]) -> str:
    """The scripts, which are files of this folder, fill in the overview and open its entries."""
    assets = files(__package__)
    code = "\n".join((assets / name).read_text("utf-8") for name in ("page.js", *scripts))
    stored = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    head = element(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        element("title", title),
        element("style", Html((assets / "page.css").read_text("utf-8"))),
    )
    body = element(
        "body",
        element("main", element("h1", title), *overview, id="overview"),
        element("main", id="opened", hidden=""),
        element("script", Html(stored), type="application/json", id="data"),
        element("script", Html(code)),
    )
    text = f"<!doctype html>\n{element('html', head, body, lang='en').markup}\n"
    return text.encode(errors="replace").decode()  # A file's name need not be Unicode.


def table(rows: Sequence[Sequence[str]]) -> Html:
    """The first row is the heading."""
    titles = element("tr", *(element("th", cell) for cell in rows[0]))
    body = (element("tr", *(element("td", cell) for cell in row)) for row in rows[1:])
    return element("table", element("thead", titles), element("tbody", *body), class_="plain")


def search_box(hint: str) -> Html:
    """Like a `choice`, it is part of the view that the page's address holds."""
    return element("input", type="search", name="search", placeholder=hint, aria_label=hint)


def choice(label: str, name: str, options: Mapping[str, str]) -> Html:
    """`options` has the text of each value. The first is the default."""
    listed = (element("option", text, value=value) for value, text in options.items())
    return element("label", f"{label} ", element("select", *listed, name=name))


def failures(messages: Sequence[str]) -> Html:
    return element("ul", *(element("li", each) for each in messages), class_="failures")


def run_options(options: Options, folder: str) -> Html:
    """A sentence with the version, the goal, the effort, other options that are not at their
    defaults, and the folder of the inputs if they share one."""
    stated, defaults = heading(options), heading(Options())["options"]
    words = [
        _in_words(name.replace("_", " "), value)
        for name, value in stated["options"].items()
        if name in ("goal", "effort") or value != defaults[name]
    ]
    if folder:
        words.append(f"on files in {folder}")
    return element("p", f"eqcombine {stated['version']}: {', '.join(words)}.", id="options")


def _in_words(option: str, value: object) -> str:
    """Every switch is off by default, so one that is mentioned is on."""
    if isinstance(value, list):
        return f"{option} {' and '.join(value)}"
    return option if value is True else f"{option} {value}"
