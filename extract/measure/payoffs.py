"""What each kind of move has gained in real programs. `benchmarks/payoffs.py` measures it."""

import re
from functools import cache
from typing import NamedTuple


class Payoff(NamedTuple):
    """Of one move: bytes, or executed instructions for each run of its block."""

    mean: float
    spread: float
    """The standard deviation."""
    slope: float = 0
    """What each unit of a move's `extent` adds to the mean. It also adds the variance again."""

    def moments(self, extent: int) -> tuple[float, float]:
        """The mean and the variance."""
        return self.mean + self.slope * extent, self.spread**2 * (1 + extent)


_TABLE = """
                             x86      aarch64          arm        riscv         wasm        speed
rules                  1.60 12.0    2.66  6.7    2.37  7.9    3.30  7.8    2.81  5.8  -0.88  3.48
runner-up             -0.55  3.8    0.73  3.3   -0.28  2.1   -0.42  1.5   -1.16  2.5   0.00  0.00
shift-exit-test       -0.20  2.5    1.00  3.5    0.17  0.6   -1.56  1.5   -3.02  3.6  -0.01  0.01
pass-tested-value      0.93  4.7    0.40  3.9   -1.01  4.1   -1.69  4.2   -1.02  5.5  -2.00  1.08
reuse-tested-value    -1.02  4.4   -1.23  6.6   -3.13  4.4   -2.62  4.8   -1.93  4.4 -20.63 12.57
shift-out-bound       -4.73  4.2   -0.42  1.8   -5.03 10.9   -1.31  7.8   -0.35  2.1  -0.25  0.26
swap-operands         -0.16  0.7   -0.10  0.3   -0.01  0.2    0.06  0.2   -0.36  0.9  -0.06  0.18
recompute             -3.79  7.1   -2.62  4.3   -2.19  4.3   -2.05  3.4   -4.34  3.8  -0.61  0.89
recompute-address     -0.33  1.5   -0.33  2.3   -0.33  1.6   -0.53  2.0   -0.33  1.6   0.01  0.02
sink                  -0.54  4.0    0.07  3.8   -0.91  2.7   -0.28  1.9    0.42  1.3  -0.48  0.75
hoist                 -1.48  3.9   -0.65  1.9   -0.95  3.2   -0.20  0.8   -0.31  1.4  -0.12  0.76
delay                 -0.21  0.6   -0.03  0.3    0.03  0.1   -0.07  0.5    0.00  0.0  -0.00  0.13
advance               -0.40  1.7   -0.05  1.1    0.02  0.2   -0.15  1.1   -0.07  0.1  -0.03  0.15
freeze-counters        6.62 13.5    1.62  5.3    1.00  3.3    1.13  5.5    6.20  8.1  -0.94  1.29
freeze-phi            -0.46  1.3   -0.16  1.3   -0.40  0.7   -0.39  1.2   -0.43  1.2  -0.15  0.28
rebase                -9.83  2.7   -9.62  2.1   -0.51  1.2   -0.22  0.6  -11.23  2.8   0.00  0.00
keep-address          -3.85  7.6   -1.66  5.4   -6.88  6.9   -2.38  3.4   -5.25  4.3  -2.97  2.42
keep-alloca           -8.14  3.8   -3.16  1.5   -2.84  2.6   -5.66  1.1  -16.94  2.0  -0.95  0.08
keep-global           -7.51  3.0   -2.65  3.3   -2.97  2.6   -5.56  2.5   -2.42  2.7  -6.73  4.96
preset-phi            -1.37  2.7   -2.86  3.9   -2.19  2.6   -2.54  1.6   -1.34  1.9  -0.06  0.04
keep-constant         -1.73  4.1   -1.63  4.5   -1.64  3.1   -0.67  2.7    0.20  3.1  -0.86  0.68
keep-condition        -3.71  4.3   -0.92  3.0   -6.63  6.8   -3.82  3.1   -0.38  2.4  -1.56  0.71
rotate-phis            0.03  0.8   -0.00  0.5   -0.06  0.2   -0.03  0.6    0.10  0.3  -0.00  0.00
sort-allocas           0.00  0.0   -0.21  0.3   -0.07  0.1   -1.88  2.8    0.23  4.8   0.00  0.00
spill-variables        1.87 80.3    1.38 27.5    0.45  9.0    0.33  6.7   -0.68 29.4   0.00  0.00
split-switch         -17.16  6.2    2.36  0.9    0.07  0.1  -25.14  7.3   -3.14  5.2   0.00  0.00
invert-branch         -0.10  0.4   -0.04  0.2   -0.14  0.6   -0.10  0.4    0.00  0.0   0.00  0.01
even-odds              0.19  0.5   -0.40  0.8   -0.21  1.6   -0.07  0.6   -0.17  0.5   0.00  0.00
rotate-loop           -6.96  8.5   -4.60  6.6   -4.63  5.6   -3.87  5.4   -4.82  5.9   0.00  0.00
copy-join             -0.88  2.6   -0.84  1.3   -0.40  0.9   -1.29  2.3   -3.83  8.6 -12.87 14.64
share-edges           -2.46  2.8   -1.47  2.4   -0.24  0.9    0.19  1.4   -4.66  3.1 -18.79 12.18
share-constants      -42.96  3.6   -8.35  2.0   -6.88  1.2   -1.80  2.8   -9.28  3.3  -0.29  0.00
follow-predecessor    -0.04  0.6    0.27  0.8   -0.08  0.6   -0.03  0.2   -0.22  1.1  -0.00  0.05
"""
"""A mean and a spread in bytes for each family of targets, and then those for speed, on x86-64."""

_SLOPES = """
                             x86      aarch64          arm        riscv         wasm        speed
rebase                      2.17         0.68         0.10        -0.02        -0.36         0.00
keep-alloca                 1.16        -0.05        -0.48        -0.21         2.79         0.00
keep-global                 2.24         0.11         1.28         2.46         1.49         0.00
preset-phi                  0.04         0.58         0.27         0.32         0.90         0.00
spill-variables            80.33        27.53         8.98         6.68       -29.40         0.00
split-switch                5.01        -0.44        -0.04         5.56        -2.15         0.00
share-edges                 1.93         0.96         0.22         0.29         1.80         0.00
share-constants            12.65         2.79         3.16        -0.11         4.91         0.00
"""
"""For the kinds whose moves have an extent."""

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
    column = heading.index(family if for_size else "speed")
    slopes = {row[0]: float(row[1 + column]) for row in map(str.split, _SLOPES.splitlines()[2:])}
    return {
        kind: Payoff(
            float(cells[2 * column]),
            max(float(cells[2 * column + 1]), _LEAST_SPREAD),
            slopes.get(kind, 0),
        )
        for kind, *cells in rows
    }
