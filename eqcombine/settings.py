"""All that a run is told: the options, the resources, and which functions and changes it covers."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from eqcombine.options import Options
from eqcombine.running.resources import Resources


class Settings(NamedTuple):
    options: Options = Options()
    resources: Resources = Resources()
    functions: tuple[str, ...] = ()
    """Optimize only these, if there are any."""
    bisect_limit: int | None = None
    cache: Path | None = None
    level: int = 2
    """The `-O` that the real build gives the code generator."""
    use_orders: Mapping[str, str] = {}
    """The `uselistorder` directives that it gives each unchanged function, by name."""
