"""An optimizer that marks what it has been through, so that a program can tell whose code it runs.

It turns the constant 1111 into 2222, which is no larger. It also makes the function `grows` larger,
and the frame of `deepens`. The first time that it meets `stalls`, it never finishes.
"""

import os
import time
from pathlib import Path
from tempfile import gettempdir

from eqcombine.frontend.module import function_name
from eqcombine.outcome import FunctionReport, Outcome

_GROWTH = {
    "grows": '  call void asm sideeffect "nop", ""()\n',
    "deepens": "  %deep = alloca [999 x i8]\n  store volatile i8 0, ptr %deep\n",
}


def optimize_group(tasks, options):
    return [_optimize(task.text) for task in tasks]


def _optimize(old):
    name = function_name(old)
    if name == "stalls" and not (note := Path(gettempdir(), "stalled")).exists():
        note.write_text(str(os.getpid()))
        time.sleep(600)
    new = old.replace(" 1111", " 2222").replace("  ret ", _GROWTH.get(name, "") + "  ret ")
    return Outcome(new, FunctionReport(name, "saturated", "", 0, 0, changes=int(new != old)))
