"""An optimizer small enough to predict, for testing what surrounds the real one.

It turns each `mul x, 2` into `shl x, 1`, and misbehaves on functions that are named for it.
"""

import os
import re
import sys
from pathlib import Path

from eqcombine.frontend.module import count_instructions, function_name
from eqcombine.outcome import FunctionReport, Outcome

COMMAND = [
    sys.executable,
    "-c",
    "from eqcombine import cli, driver; from tests.eqcombine import stand_in;"
    "driver.optimize_group = stand_in.optimize_group; cli.run()",
]
ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[2])}


def function(name, doublings=1):
    lines = [f"  %v{n + 1} = mul i32 %v{n}, 2\n" for n in range(doublings)]
    return f"define i32 @{name}(i32 %v0) {{\n{''.join(lines)}  ret i32 %v{doublings}\n}}\n"


def optimize_group(tasks, options):
    return [_optimize(task) for task in tasks]


def _optimize(task):
    name = function_name(task.text)
    if log := os.environ.get("STAND_IN_LOG"):
        with open(log, "a") as file:
            print(name, os.getpid(), os.getppid(), file=file)
    if name == "crash":
        os.abort()
    if name == "raise":
        raise ValueError("no good", lambda: "and cannot be pickled")
    if name == "hang" or (name == "stall" and Path(log).read_text().count("stall") == 1):
        re.fullmatch(r"(a|aa)*b", "a" * 200)  # holds the interpreter's lock, as native code does
    if name == "hog":
        ballast = b"x" * (400 << 20)
        while ballast:
            pass
    text, changes = re.subn(
        r"mul (i32 %\w+), 2\b", r"shl \1, 1", task.text, count=task.change_limit or 0
    )
    if name.startswith("invalid"):
        text = text.replace("ret i32", "ret i64")
    count = count_instructions(text)
    report = FunctionReport(name, "saturated", "", count, count, changes=changes)
    report.rules = {"double": changes}
    return Outcome(text, report)
