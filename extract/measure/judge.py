"""Compiling versions of one function, and saying which is better under its goal."""

from dataclasses import dataclass, replace
from functools import cached_property

from eqcombine.extract.measure.codegen import Compile, Request
from eqcombine.extract.measure.executed import Executed, estimate
from eqcombine.extract.measure.machine import Machine, size_mark
from eqcombine.extract.measure.standalone import Standalone
from eqcombine.frontend.context import Context
from eqcombine.frontend.use_order import with_use_order

_SLOWDOWN = {"minsize": 1.05, "optsize": 1.02}
"""How much slower a function that is built for size may become."""


@dataclass(frozen=True, slots=True)
class Version:
    """A definition, and what the code generator makes of it."""

    text: str
    size: int
    checksum: int
    executed: Executed | None
    """None until it is needed, since the listing nearly doubles the time of a compile."""


class Judge:
    """`optsize` and `minsize` choose the goal of a function that has them."""

    def __init__(
        self,
        text: str,
        context: Context,
        machine: Machine,
        compile: Compile,
        for_size: bool,
        use_order: str = "",
    ) -> None:
        mark = size_mark(text, context, for_size)
        self.for_size = bool(mark)
        self._slowdown = _SLOWDOWN.get(mark, 1)
        self.calls = _entry_count(text[: text.index("\n")], context)
        """How often the profile saw it called, or None without one."""
        self.text = text
        self._context = context
        self._machine = machine
        self._compile = compile
        self._use_order = use_order

    @cached_property
    def original(self) -> Version:
        """Raises `UncompilableError`, as `measure` does."""
        given = self.measure(with_use_order(self.text, self._use_order), timed=True)
        return replace(given, text=self.text)

    @cached_property
    def _standalone(self) -> Standalone:
        return Standalone(self.text, self._context, self._machine)

    def measure(self, text: str, timed: bool) -> Version:
        timed = timed or not self.for_size
        code = self._compile(Request(self._standalone.around(text), self._machine.target, timed))
        executed = estimate(code.listing, self.calls is not None) if timed else None
        return Version(text, code.size, code.checksum, executed)

    def timed(self, version: Version) -> Version:
        return version if version.executed else self.measure(version.text, timed=True)

    def gain(self, old: Version, new: Version) -> float:
        """In bytes, or as a share of the instructions that the input executes."""
        if self.for_size:
            return old.size - new.size
        return (executed(old) - executed(new)) / max(executed(self.original), 1)

    def is_fast_enough(self, version: Version) -> bool:
        """By both estimates, and always against the input, so that small losses cannot add up."""
        old, new = self.original.executed, version.executed
        assert old and new
        return (
            new.likely <= old.likely * self._slowdown
            and new.cautious <= old.cautious * self._slowdown
        )


def executed(version: Version) -> float:
    assert version.executed
    return version.executed.likely


def _entry_count(header: str, context: Context) -> int | None:
    _, found, rest = header.partition(" !prof ")
    node = context.definitions.get(rest.partition(" ")[0], "") if found else ""
    if not node.startswith('!{!"function_entry_count", i64 '):
        return None
    return max(0, int(node.split("i64 ")[1].rstrip(", }")))
