"""`eqcombine cc ccache clang`: ccache goes first, and runs us when it has no result."""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from eqcombine.builds.callback import program_for
from eqcombine.builds.compiling import compile_with_clang
from eqcombine.builds.optimizing import build_key
from eqcombine.builds.programs import call
from eqcombine.settings import Settings


def is_ccache(program: str) -> bool:
    """By its own name, or by a link that has a compiler's."""
    return Path(shutil.which(program) or "").resolve().name == "ccache"


def compile_with_ccache(settings: Settings, invocation: Sequence[str]) -> int:
    with TemporaryDirectory(prefix="eqcombine-") as scratch:
        prefix = program_for(partial(compile_with_clang, settings), Path(scratch))
        # ccache hashes the namespace, and not the prefix.
        namespace = f"{os.environ.get('CCACHE_NAMESPACE', '')}eqcombine-{build_key(settings)}"
        return call(invocation, {"CCACHE_PREFIX": prefix, "CCACHE_NAMESPACE": namespace})
