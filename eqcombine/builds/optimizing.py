"""What optimizing for clang and for rustc have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from eqcombine.running.fingerprint import digest, fingerprint
from eqcombine.running.lobby import Lobby
from eqcombine.running.worker import Worker
from eqcombine.settings import Settings


class LeftAloneError(Exception):
    """The compiler's own code stands. The message says why."""


def settings_for(settings: Settings, for_size: bool, level: int) -> Settings:
    """The user's settings, with a build's defaults for those that were not given."""
    options, resources = settings.options, settings.resources
    options = options._replace(
        goal=options.goal or ("size" if for_size else "speed"),
        measure=options.measures or (options.measure is None and options.effort != "fast"),
        in_build=True,
    )
    if resources.jobs is None and not resources.scheduler:
        resources = resources._replace(jobs=1)
    return settings._replace(options=options, resources=resources, level=level)


@contextmanager
def warm_workers() -> Iterator[None]:
    """Workers then stay a while for the next compile: starting them costs more than most do."""
    Worker.lobby = Lobby.open()
    try:
        yield
    finally:
        Worker.lobby = None


def build_key(settings: Settings) -> str:
    """It differs if the code may, so that a build tool can tell its stored results apart."""
    deciding = settings.options, settings.functions, settings.bisect_limit
    return digest(fingerprint(), repr(deciding)).hex()
