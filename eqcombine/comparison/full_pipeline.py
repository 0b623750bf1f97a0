"""The rival `full`: LLVM's scalar, control-flow and memory passes together.

It is the strongest rival that, like us, neither inlines nor transforms loops.
"""

import shutil
from collections.abc import Sequence

from eqcombine.comparison.llvmlite_engine import Output, Pipeline, llvmlite_outputs
from eqcombine.comparison.opt_engine import opt_outputs
from eqcombine.frontend.module import Module
from eqcombine.modules import Llvm
from eqcombine.running.runner import Runner

_CFG_OPTIONS = "hoist-common-insts", "sink-common-insts", "switch-range-to-icmp", "switch-to-lookup"
_PASSES = (
    # Each row has the name of a pass in `opt`, and that of the nearest pass in llvmlite.
    ("instcombine<no-verify-fixpoint>", "instruction_combine"),
    ("early-cse<memssa>", "new_gvn"),
    ("reassociate", "reassociate"),
    ("correlated-propagation", None),
    ("sccp", "sccp"),
    ("constraint-elimination", None),
    ("aggressive-instcombine", "aggressive_instcombine"),
    ("bdce", None),
    ("gvn<no-pre;no-load-pre;no-split-backedge-load-pre>", "new_gvn"),
    ("instcombine<no-verify-fixpoint>", "instruction_combine"),
    ("dce", "dead_code_elimination"),
    ("jump-threading", "jump_threading"),
    (f"simplifycfg<{';'.join(_CFG_OPTIONS)}>", "simplify_cfg"),
    ("memcpyopt", "mem_copy_opt"),
    ("dse", "dead_store_elimination"),
    ("adce", "aggressive_dce"),
) * 2
_APPROXIMATED = (
    "There is no opt-22 on PATH, so `full` ran llvmlite's nearest passes: newgvn for early-cse and"
    " gvn, and no correlated-propagation, constraint-elimination or bdce."
)


def full_outputs(
    modules: Sequence[Module], runner: Runner, llvm: Llvm
) -> tuple[list[Output], list[str]]:
    """The outputs, and a note if the passes were not the exact ones."""
    if program := shutil.which("opt-22"):
        pipeline = ",".join(name for name, _ in _PASSES)
        return opt_outputs(modules, program, pipeline, runner, llvm), []
    nearest = Pipeline(tuple(name for _, name in _PASSES if name), _CFG_OPTIONS)
    return llvmlite_outputs(modules, nearest, runner), [_APPROXIMATED]
