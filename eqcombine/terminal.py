"""What people see on a terminal: results, messages and the progress bar."""

import re
import sys
from contextlib import AbstractContextManager

from eqcombine.files import STANDARD_STREAM, write_atomically

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]")
"""Control characters, and the bytes of a file's name that are not Unicode."""
_CLEAR_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    """Escape control characters, so that text from a user's file cannot steer the terminal."""
    return _UNPRINTABLE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show(result: object) -> None:
    """Print a result on standard output, and flush it."""
    write_atomically(STANDARD_STREAM, printable(f"{result}\n"))


def say(message: str) -> None:
    """Print a message on standard error, in place of any progress bar."""
    print(_CLEAR_LINE if sys.stderr.isatty() else "", printable(message), sep="", file=sys.stderr)


def complain(problem: object) -> None:
    say(f"eqcombine: {problem}")


class Progress(AbstractContextManager["Progress"]):
    """A progress bar, which is drawn only on a terminal and only if it is `shown`.

    It counts instructions, and estimates those of unread files from their share of `size` bytes.
    """

    def __init__(self, size: int = 0, shown: bool = True) -> None:
        self._size = size
        self._read = self._instructions = 0
        self._bar = None
        if shown and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(unit=" instructions", unit_scale=True, leave=False, smoothing=0)

    def found(self, size: int, instructions: int) -> None:
        """Note that a file of `size` bytes has this many instructions to work on."""
        self._read += size
        self._instructions += instructions
        if self._bar is not None:
            self._bar.total = round(self._instructions * max(1, self._size / max(1, self._read)))
            self._bar.update(0)

    def advance(self, instructions: int) -> None:
        if self._bar is not None:
            self._bar.update(instructions)

    def clear(self) -> None:
        """Make room for a line of output. The bar comes back when it next advances."""
        if self._bar is not None:
            self._bar.clear()

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
