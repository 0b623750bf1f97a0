"""What optimizing for clang and for rustc have in common."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from eqcombine.driver import Driver, Settings
from eqcombine.extract.measure.codegen import counted_sections
from eqcombine.frontend.module import unquoted
from eqcombine.report import Result
from eqcombine.running.fingerprint import digest, fingerprint
from eqcombine.running.lobby import Lobby
from eqcombine.running.worker import Worker

_SECTION_PREFIX = re.compile(r"^\.(?:text|rodata)\.(?:(?:hot|unlikely|startup|exit|split)\.)?")


class LeftAloneError(Exception):
    """The compiler's own code stands. The message says why."""


def settings_for(settings: Settings, for_size: bool, level: int) -> Settings:
    """The user's settings, with a build's defaults for those that were not given."""
    options, resources = settings.options, settings.resources
    options = replace(
        options,
        goal=options.goal or ("size" if for_size else "speed"),
        measure=options.measures or (options.measure is None and options.effort != "fast"),
        in_build=True,
    )
    if resources.jobs is None and not resources.scheduler:
        resources = replace(resources, jobs=1)
    return replace(settings, options=options, resources=resources, level=level)


@contextmanager
def warm_driver(settings: Settings) -> Iterator[Driver]:
    """Its workers stay a while for the next compile: starting them costs more than most do."""
    Worker.lobby = Lobby.open()
    try:
        with Driver(settings) as driver:
            yield driver
    finally:
        Worker.lobby = None


def build_key(settings: Settings) -> str:
    """It differs if the code may, so that a build tool can tell its stored results apart."""
    deciding = settings.options, settings.functions, settings.bisect_limit
    return digest(fingerprint(), repr(deciding)).hex()


def grown_functions(result: Result, compile: Callable[[str], bytes], theirs: bytes) -> list[str]:
    """The changed functions that the build's own code generator makes larger.

    `compile` gives an object to set beside `theirs`. If that is larger, and no one function is to
    blame, then all are.
    """
    changed = [function.name for function in result.functions if function.changes]
    if not changed:
        return []
    before, after = _sizes(theirs), _sizes(compile(result.text))
    grown = [name for name in changed if after[unquoted(name)] > before[unquoted(name)]]
    return grown or (changed if after.total() > before.total() else [])


def _sizes(code: bytes) -> Counter[str]:
    """Bytes of code and constants, by the symbol that their section is named for."""
    sizes: Counter[str] = Counter()
    for name, _, content in counted_sections(code):
        sizes[_SECTION_PREFIX.sub("", name.decode(errors="replace"))] += len(content)
    return sizes
