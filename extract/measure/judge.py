"""Compiling versions of one function, and saying which is better under its goal."""

from functools import cached_property

from eqcombine.extract.measure.codegen import Compile, Compiled, Request
from eqcombine.extract.measure.executed import Executed, estimate
from eqcombine.extract.measure.machine import Machine, size_mark
from eqcombine.extract.measure.standalone import Standalone
from eqcombine.frontend.context import Context
from eqcombine.frontend.use_order import with_use_order
from eqcombine.policy import SLOWDOWN, SLOWDOWN_SHARE_WITHOUT_PROFILE


class Version:
    """A definition, and what the code generator makes of it.

    Its size and its speed each take a compile, which is put off until they are read. That may raise
    `UncompilableError`.
    """

    def __init__(self, text: str, request: Request, compile: Compile, profiled: bool) -> None:
        self.text = text
        self._request, self._compile, self._profiled = request, compile, profiled

    @cached_property
    def code(self) -> Compiled:
        return self._compile(self._request)

    @cached_property
    def executed(self) -> Executed:
        return estimate(self._compile(self._request._replace(listed=True)).listing, self._profiled)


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
        self.calls = _entry_count(text[: text.index("\n")], context)
        """How often the profile saw it called, or None without one."""
        share = SLOWDOWN_SHARE_WITHOUT_PROFILE if self.calls is None else 1
        self._slowdown = 1 + share * SLOWDOWN.get(mark, 0)
        self.text = text
        self._context = context
        self._machine = machine
        self._compile = compile
        self._use_order = use_order

    @cached_property
    def original(self) -> Version:
        """Raises `UncompilableError`, as `measure` does."""
        given = self.measure(with_use_order(self.text, self._use_order))
        given.text = self.text
        return given

    @cached_property
    def _standalone(self) -> Standalone:
        return Standalone(self.text, self._context, self._machine)

    def measure(self, text: str) -> Version:
        """It is compiled at once for the measure that the goal asks for."""
        request = Request(self._standalone.around(text), self._machine.target)
        version = Version(text, request, self._compile, self.calls is not None)
        _ = version.code if self.for_size else version.executed
        return version

    def gain(self, old: Version, new: Version) -> float:
        """In bytes, or as a share of the instructions that the input executes."""
        if self.for_size:
            return old.code.size - new.code.size
        return (old.executed.likely - new.executed.likely) / max(self.original.executed.likely, 1)

    def is_same_code(self, old: Version, new: Version) -> bool:
        if not self.for_size and old.executed.checksum == new.executed.checksum:
            return True
        return self.gain(old, new) == 0 and old.code.checksum == new.code.checksum

    def is_fast_enough(self, version: Version) -> bool:
        """By both estimates, and always against the input, so that small losses cannot add up."""
        if self.is_same_code(self.original, version):
            return True
        old, new = self.original.executed, version.executed
        return (
            new.likely <= old.likely * self._slowdown
            and new.cautious <= old.cautious * self._slowdown
        )


def _entry_count(header: str, context: Context) -> int | None:
    _, found, rest = header.partition(" !prof ")
    node = context.definitions.get(rest.partition(" ")[0], "") if found else ""
    if not node.startswith('!{!"function_entry_count", i64 '):
        return None
    return max(0, int(node.split("i64 ")[1].rstrip(", }")))
