"""A longest common subsequence of two sequences."""

from collections.abc import Hashable, Iterator, Sequence

from rapidfuzz.distance import LCSseq

_MAX_CELLS = 1 << 31
"""The search keeps a bit for each pair of items. Longer sequences are aligned half by half."""

Pair = tuple[int, int]
Keys = tuple[Sequence[Hashable], Sequence[Hashable]]
"""A key for each item of the left sequence, and one for each item of the right."""


def common(left: Sequence[Hashable], right: Sequence[Hashable]) -> list[Pair]:
    """The indices of equal items, rising on both sides."""
    if len(left) * len(right) > _MAX_CELLS:
        i, j = len(left) // 2, len(right) // 2
        rest = common(left[i:], right[j:])
        return common(left[:i], right[:j]) + [(i + a, j + b) for a, b in rest]
    numbers: dict[Hashable, int] = {}
    first, second = ([numbers.setdefault(x, len(numbers)) for x in side] for side in (left, right))
    blocks = LCSseq.editops(first, second).as_matching_blocks()
    return [(block.a + step, block.b + step) for block in blocks for step in range(block.size)]


def common_then(first: Keys, second: Keys) -> list[Pair]:
    """Align the items by their first keys, and then what is left in each gap by the second keys."""
    pairs, (left, right) = common(*first), second
    for old, new in list(gaps(pairs, len(left), len(right))):
        if old and new:
            inner = common(left[old.start : old.stop], right[new.start : new.stop])
            pairs += [(old[i], new[j]) for i, j in inner]
    return sorted(pairs)


def gaps(pairs: Sequence[Pair], left: int, right: int) -> Iterator[tuple[range, range]]:
    """The unmatched indices of both sides: before each pair, and after the last one."""
    i = j = 0
    for a, b in [*pairs, (left, right)]:
        yield range(i, a), range(j, b)
        i, j = a + 1, b + 1
