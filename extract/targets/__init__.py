"""What each machine charges for an instruction. One module describes each target."""

import re
from collections.abc import Callable
from functools import cache

from eqcombine.extract.targets.aarch64 import aarch64
from eqcombine.extract.targets.riscv import riscv
from eqcombine.extract.targets.target import Features, Target
from eqcombine.extract.targets.thumb import thumb
from eqcombine.extract.targets.wasm import wasm
from eqcombine.extract.targets.x86 import x86

_BY_ARCHITECTURE: dict[str, Callable[[str, Features], Target]] = {
    r"(aarch64|arm64)\w*": aarch64,
    r"(thumb|arm)[\w.]*": thumb,
    r"riscv(32|64)\w*": riscv,
    r"wasm(32|64)": wasm,
}
"""By the first part of a triple. Every other architecture is priced as x86-64."""


@cache
def target_of(triple: str, features: str = "") -> Target:
    """`features` is a function's "target-features" attribute, such as "+m,+c,-zbb"."""
    architecture = triple.partition("-")[0]
    enabled = frozenset(each[1:] for each in features.split(",") if each.startswith("+"))
    matches = (make for name, make in _BY_ARCHITECTURE.items() if re.fullmatch(name, architecture))
    return next(matches, x86)(architecture, enabled)
