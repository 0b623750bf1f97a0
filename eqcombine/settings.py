"""All that a run is told: the options, the resources, and which functions and changes it covers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from eqcombine.options import Options
from eqcombine.running.resources import Resources


@dataclass(frozen=True, slots=True)
class Settings:
    options: Options = field(default_factory=Options)
    resources: Resources = field(default_factory=Resources)
    functions: tuple[str, ...] = ()
    """Optimize only these, if there are any."""
    bisect_limit: int | None = None
    cache: Path | None = None
    level: int = 2
    """The `-O` that the real build gives the code generator."""
    use_orders: Mapping[str, str] = field(default_factory=dict)
    """The `uselistorder` directives that it gives each unchanged function, by name."""
