"""The moves of the search: small edits that LLVM's passes regard as neither better nor worse.

A kind of move is tried only if it is listed here and has a row in `extract/measure/payoffs.py`.
"""

from eqcombine.extract.measure.moves import (
    addresses,
    counters,
    edges,
    keeping,
    order,
    placement,
    slots,
    switches,
)
from eqcombine.extract.measure.moves.move import Finder

VALUE_MOVES: dict[str, Finder] = {
    "shift-exit-test": counters.shift_exit_test,
    "pass-tested-value": keeping.pass_tested_value,
    "reuse-tested-value": keeping.reuse_tested_value,
    "shift-out-bound": keeping.shift_out_bound,
    "swap-operands": order.swap_operands,
    "recompute": placement.recompute,
    "recompute-address": placement.recompute_address,
    "sink": placement.sink,
    "hoist": placement.hoist,
    "delay": placement.delay,
    "advance": placement.advance,
    "freeze-counters": counters.freeze_counters,
    "freeze-phi": counters.freeze_phi,
    "rebase": addresses.rebase,
    "keep-address": keeping.keep_address,
    "keep-alloca": keeping.keep_alloca,
    "keep-global": keeping.keep_global,
    "preset-phi": keeping.preset_phi,
    "keep-constant": keeping.keep_constant,
    "keep-condition": keeping.keep_condition,
    "rotate-phis": order.rotate_phis,
    "sort-allocas": order.sort_allocas,
}
BLOCK_MOVES: dict[str, Finder] = {
    "spill-variables": slots.spill_variables,
    "split-switch": switches.split_switch,
    "invert-branch": order.invert_branch,
    "even-odds": order.even_odds,
    "rotate-loop": edges.rotate_loop,
    "copy-join": edges.copy_join,
    "share-edges": edges.share_edges,
    "share-constants": edges.share_constants,
    "follow-predecessor": order.follow_predecessor,
}
"""Those that `keep_blocks` forbids."""

SIZE_MOVES = {"rebase", "spill-variables", "split-switch", "even-odds"}
"""Those that could seem to gain speed only by changing the odds that the code generator guesses."""

MOVES = VALUE_MOVES | BLOCK_MOVES
"""In the order in which they are made."""
