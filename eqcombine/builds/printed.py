"""What a compile sends to the worker that optimizes its IR, and what it gets back."""

from typing import NamedTuple

from eqcombine.builds.clang import Command
from eqcombine.settings import Settings


class Printed(NamedTuple):
    """The IR of a first half, and what its optimization depends on."""

    text: str
    command: Command
    version: int
    settings: Settings


class Optimized(NamedTuple):
    text: str | None
    """None if nothing changed."""
    warnings: list[str]
