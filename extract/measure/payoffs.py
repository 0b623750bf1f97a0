"""What each kind of move has gained in real programs. `benchmarks/payoffs.py` measures it."""

import re
from functools import cache
from typing import NamedTuple


class Payoff(NamedTuple):
    """Of one move: bytes, or executed instructions for each run of its block."""

    mean: float
    spread: float
    """The standard deviation."""


_TABLE = """
                             x86      aarch64          arm        riscv         wasm        speed
shift-exit-test       -0.10  1.4    0.00  0.0    0.38  1.1   -0.89  1.8   -2.38  3.4  -0.00  0.00
reuse-tested-value     0.77  4.0   -0.07  3.8   -0.94  3.7   -0.48  3.0   -0.89  4.3  -4.03  7.68
shift-out-bound       -3.77  4.8   -0.23  1.8   -6.41 11.1   -0.68  5.4   -0.15  2.0  -0.42  0.79
swap-operands         -0.15  0.7   -0.08  0.2    0.06  0.3    0.10  0.3   -0.31  0.9   0.01  0.12
recompute             -1.92  5.3   -3.00  6.1   -1.13  4.6   -3.25  8.2   -4.13  6.2  -0.64  4.63
recompute-address     -0.43  1.1   -0.10  0.8   -0.16  0.5   -0.24  1.0   -0.34  1.0  -0.05  0.13
sink                  -1.19  4.5    0.03  1.0   -1.73  4.7   -0.38  1.8    0.44  1.8  -0.25  0.71
hoist                 -0.43  2.1   -0.69  2.2   -0.33  1.8   -0.31  1.6   -0.66  2.0  -0.03  0.42
delay                  0.02  0.6    0.06  0.4   -0.27  0.9   -0.28  1.1    0.00  0.0   0.01  0.05
advance               -0.38  1.6   -0.25  0.9   -0.42  1.4   -0.33  1.1    0.00  0.0  -0.06  0.23
freeze-counters        4.03 17.2    1.92  6.7    1.10  3.4    1.59  7.0    5.86 10.1  -0.87  1.45
freeze-phi            -0.69  2.0   -0.64  1.6   -0.81  2.1   -0.60  1.7    0.00  0.1  -0.02  0.96
keep-address          -4.71 11.0   -3.10  6.0   -9.91 13.6   -2.54  6.2   -4.95  3.8  -2.72  4.45
keep-alloca           -6.09 11.4   -3.99  5.1   -5.80  8.0   -6.82  7.5    5.08 15.4  -1.87  2.04
keep-global           -1.77  4.7    0.44  5.1   -2.55  7.2    4.71  7.5    3.87 11.4  -0.70  0.89
keep-constant         -1.51  4.7   -1.64  5.8   -1.30  2.6   -1.00  2.4    0.32  2.1   0.75  4.52
keep-condition        -4.78  6.6   -1.08  3.4   -7.17 11.5   -4.32  5.4   -0.40  2.4  -1.62  2.12
rotate-phis            0.09  1.0   -0.00  0.4    0.00  0.2    0.07  0.5    0.07  0.3  -0.00  0.01
sort-allocas           0.00  0.0   -0.16  0.4   -0.05  0.1   -1.53  4.0    0.45  5.5   0.00  0.00
invert-branch         -0.22  1.2    0.11  0.5   -0.35  1.8   -0.10  0.3   -0.03  0.1   0.00  0.03
rotate-loop           -4.80 11.1   -5.83  7.9   -4.70  6.2   -4.06  6.8   -4.48  7.7   0.00  0.00
copy-join             -1.32  3.3   -0.79  2.9   -0.24  1.2   -1.36  3.6   -2.83  8.1 -10.77 28.22
share-edges            3.28  7.8    2.16  4.8    0.35  1.7    2.02  3.6    2.66  5.5 -13.27 20.20
follow-predecessor    -0.00  0.4    0.01  0.2   -0.00  0.0    0.06  0.6   -0.23  1.3  -0.02  0.16
"""
"""A mean and a spread in bytes for each family of targets, and then those for speed, on x86-64."""

_FAMILIES = {
    "x86": r"x86_64|i\d86",
    "aarch64": r"aarch64|arm64",
    "arm": r"arm|thumb",
    "riscv": r"riscv",
    "wasm": r"wasm",
}
_OTHERS = "aarch64"
"""The other targets, too, have many registers and instructions of one length."""
_LEAST_SPREAD = 0.05
"""A kind that gained nothing in the samples is still tried, last."""


@cache
def payoffs(triple: str, for_size: bool) -> dict[str, Payoff]:
    family = next((name for name, start in _FAMILIES.items() if re.match(start, triple)), _OTHERS)
    heading, *rows = map(str.split, _TABLE.strip().splitlines())
    column = 1 + 2 * heading.index(family if for_size else "speed")
    return {
        row[0]: Payoff(float(row[column]), max(float(row[column + 1]), _LEAST_SPREAD))
        for row in rows
    }
