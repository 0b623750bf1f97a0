"""egglog's native module, loaded without the rest of its package.

Importing it by name would first build the whole class DSL, which we do not use and which takes
longer than optimizing a small file.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING

__all__ = ["bindings"]

_NAME = "egglog.bindings"

if TYPE_CHECKING or _NAME in sys.modules:
    from egglog import bindings
else:
    _spec = PathFinder.find_spec(_NAME, find_spec("egglog").submodule_search_locations)
    bindings = module_from_spec(_spec)
    _spec.loader.exec_module(bindings)
    sys.modules.pop(_NAME, None)  # Otherwise a later import of the package would not find it.
