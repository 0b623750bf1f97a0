"""The page of a comparison, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from eqcombine import Comparison, FileComparison, FunctionComparison, Measure
from eqcombine.options import Options

NAME = '"a<b>&amp;</script><img src=x onerror=document.title=1>\'"'
ENGINES = ["input", "egraph", "worklist", "instcombine"]

# What a user would do. It leaves what it saw in the page, which the browser then prints.
VISIT = """<script>
const table = document.querySelector(".live"), seen = {};
const texts = query => [...table.querySelectorAll(query)].map(each => each.textContent.trim());
const column = n => texts(`td:nth-child(${n + 1})`);
seen.drawn = column(1).length;
table.querySelector(".more").click();
seen.more = column(1).length;
const heading = table.querySelectorAll("th button")[2];
heading.click();
heading.click();
seen.largest = column(2).slice(0, 2);
const filter = table.querySelector("input");
filter.value = "<B>";
filter.dispatchEvent(new Event("input"));
seen.found = column(1);
table.querySelector("tbody tr").click();
Object.assign(seen, {removed: texts("del"), added: texts("ins"), panels: texts("h3").length});
Object.assign(seen, {title: document.title, images: document.images.length});
seen.dots = ["win", "loss"].map(kind => document.querySelectorAll("circle." + kind).length > 0);
document.body.innerText = JSON.stringify(seen);
</script>"""


def function(name, size):
    def measure(instructions, line):
        return Measure(instructions, instructions, code=f"define @{name} {{\n  {line}\n}}")

    old, new = measure(size, "%1 = old"), measure(size - 1, "%1 = new")
    renumbered = measure(size - 2, "%7 = old")
    return FunctionComparison(name, dict(zip(ENGINES, [old, new, old, renumbered], strict=True)))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_ten_thousand_functions_sort_filter_and_open_and_names_stay_text(tmp_path):
    functions = [function(NAME, 5), *(function(f"f{n}", n + 3) for n in range(10_000))]
    page = Comparison(Options(), ENGINES, [FileComparison("x&y.ll", functions)]).html()
    assert not re.search(r"<(script|link)[^>]* (src|href)=", page)
    path = tmp_path / "page.html"
    path.write_text(page.replace("</body>", VISIT + "</body>"))
    command = ["chromium", "--headless", "--disable-gpu", "--disable-background-networking"]
    if os.geteuid() == 0:  # It refuses to start its sandbox as root.
        command.append("--no-sandbox")
    command += [f"--user-data-dir={tmp_path}/profile", "--dump-dom", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    assert json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1])) == {
        "drawn": 100,
        "more": 200,
        "largest": ["10,002", "10,001"],
        "found": [NAME],
        "removed": ["%1 = old"],
        "added": ["%1 = new"],
        "panels": 4,
        "title": "eqcombine compare",
        "images": 0,
        "dots": [True, True],
    }
