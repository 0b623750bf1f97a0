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
rules                  0.61  2.9    0.35  2.5    0.71  4.1    0.77  3.3    1.56  4.9   0.30  2.00
runner-up             -0.03  3.0    0.61  3.2   -0.61  1.8   -0.02  0.6   -1.26  3.1   0.00  0.50
shift-exit-test       -0.16  1.8    0.58  3.7    0.10  0.6   -1.41  2.1   -3.31  3.4  -0.00  0.00
pass-tested-value      1.32  4.9    0.17  3.6   -0.69  3.8   -1.52  4.0   -1.07  4.6  -1.00  3.00
reuse-tested-value    -1.17  5.5   -0.88  5.1   -3.42  5.5   -2.05  5.0   -2.49  4.7  -4.03  7.68
shift-out-bound       -4.25  5.1   -0.28  1.7   -6.59 10.2   -0.60  5.4   -0.47  2.0  -0.42  0.79
swap-operands         -0.19  0.7   -0.14  0.3    0.02  0.3    0.04  0.4   -0.37  1.1   0.01  0.12
recompute             -4.77  9.7   -2.35  5.8   -2.10  4.7   -1.99  5.5   -4.33  6.0  -0.64  4.63
recompute-address     -0.57  1.8   -0.48  1.9   -0.43  1.0   -0.25  1.4   -0.22  1.1  -0.05  0.13
sink                  -1.05  3.9   -0.22  1.3   -1.94  5.4   -0.45  2.0    0.37  1.6  -0.25  0.71
hoist                 -2.29  6.2   -0.53  2.1   -1.30  3.8   -0.22  1.4   -0.26  1.3  -0.03  0.42
delay                 -0.33  1.4   -0.05  0.3    0.01  0.1   -0.18  0.7    0.00  0.0   0.01  0.05
advance               -0.49  2.1   -0.17  0.7   -0.02  0.1   -0.17  0.7   -0.06  0.2  -0.06  0.23
freeze-counters        5.79 19.9    1.70  6.6    0.87  4.7    1.44  6.8    5.91  9.8  -0.87  1.45
freeze-phi            -0.24  0.9   -0.06  0.2   -0.55  1.4   -0.16  1.7   -0.21  0.6  -0.02  0.96
keep-address          -4.65  7.5   -2.55  5.6   -9.22 12.6   -2.20  5.3   -5.08  3.6  -2.72  4.45
keep-alloca           -2.93  7.8   -3.42  5.7   -6.22  8.4   -6.94  8.3    5.13 15.2  -1.87  2.04
keep-global           -2.70  4.9   -0.02  5.2   -4.28  8.1    4.22  7.5    2.15 12.3  -0.70  0.89
preset-phi            -3.07  7.6   -0.36  4.6   -2.23  5.7   -0.06  2.5    1.62  4.0  -1.00  3.00
keep-constant         -2.36  5.8   -2.12  5.5   -1.50  3.4   -0.68  2.5    0.60  2.8   0.75  4.52
keep-condition        -4.36  6.4   -1.15  3.3   -6.78 12.1   -3.60  5.4   -0.40  2.4  -1.62  2.12
rotate-phis            0.07  0.8    0.02  0.4   -0.11  0.5    0.06  0.4    0.10  0.4  -0.00  0.01
sort-allocas           0.00  0.0   -0.18  0.4   -0.06  0.1   -1.64  4.0    0.06  5.1   0.00  0.00
invert-branch         -0.09  0.8   -0.04  0.3   -0.08  0.9   -0.13  0.6    0.00  0.0   0.00  0.03
rotate-loop           -7.11 11.3   -5.14  6.8   -5.14  6.3   -4.03  6.0   -4.77  8.5   0.00  0.00
copy-join             -1.17  3.6   -0.61  2.4   -0.68  1.9   -1.11  3.7   -3.18  8.0 -10.77 28.22
share-edges            2.57  7.0    0.95  4.0    0.48  2.6    1.77  3.6    1.41  4.9 -13.27 20.20
share-constants        0.14  6.1    0.23  2.5    2.12  1.2   -1.65  3.8    0.00  0.0  -5.00 10.00
follow-predecessor    -0.02  0.3    0.03  0.4   -0.04  0.3   -0.01  0.4   -0.18  1.1  -0.02  0.16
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
