"""The differences between two versions of a function, line beside line."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from eqcombine.comparison.alignment import common, common_then, gaps
from eqcombine.comparison.matching import Version, renaming

_WORD = re.compile(r"""\t.*|[-\w.$%@!#']+|.""")
"""What is marked as a whole. The odds after a tab count as one word."""
_VALUE = re.compile(r"%[-\w.$']+")

Marked = list[str]
"""A line in pieces. Those at odd indices are what the other side lacks."""


class Difference(NamedTuple):
    unchanged: int
    """How many lines before it are the same on both sides."""
    rows: list[tuple[Marked | None, Marked | None]]
    """A line of the left and one of the right. None where a side has nothing to show."""


def differences(left: Version, right: Version) -> list[Difference]:
    """The right's values and labels appear under the names of their matches on the left."""
    names = renaming(left, right)
    old, new = left.texts, [line.text(names) for line in right.lines]
    found, end = [], 0
    for removed, added in gaps(common(old, new), len(old), len(new)):
        if removed or added:
            rows = _rows(old[removed.start : removed.stop], new[added.start : added.stop])
            found.append(Difference(removed.start - end, list(rows)))
            end = removed.stop
    return found


def _rows(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[Marked | None, Marked | None]]:
    """Lines that are about the same values share a row, and else those with one operation."""
    subjects = list(map(_subject, old)), list(map(_subject, new))
    pairs = common_then(subjects, (list(map(_operation, old)), list(map(_operation, new))))
    for (removed, added), pair in zip_longest(gaps(pairs, len(old), len(new)), pairs):
        yield from zip_longest(([old[i]] for i in removed), ([new[j]] for j in added))
        if pair:
            yield _marked(old[pair[0]], new[pair[1]])


def _subject(line: str) -> str:
    """The value that a line defines, or else its operation and the values that it reads."""
    result, equals, _ = line.partition(" = ")
    return result if equals else " ".join([_operation(line), *_VALUE.findall(line)])


def _operation(line: str) -> str:
    return line.rpartition(" = ")[2].lstrip().partition(" ")[0]


def _marked(old: str, new: str) -> tuple[Marked, Marked]:
    left, right = _WORD.findall(old), _WORD.findall(new)
    pairs = common(left, right)
    return _pieces(left, {i for i, _ in pairs}), _pieces(right, {j for _, j in pairs})


def _pieces(words: Sequence[str], shared: set[int]) -> Marked:
    runs = groupby(range(len(words)), shared.__contains__)
    pieces = ["".join(words[i] for i in run) for _, run in runs]
    return pieces if 0 in shared else ["", *pieces]
