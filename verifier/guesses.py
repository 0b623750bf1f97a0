"""What an attempt at a proof takes for granted, and then checks. Failed attempts improve it.

A wrong guess costs a proof, and never soundness.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.values import Flags, Value
from eqcombine.verifier.aliasing import Escaped, Objects
from eqcombine.verifier.loops import Loop
from eqcombine.verifier.state import Carried, Region

FORMULA = ops.Opcode("formula")


class Relation(NamedTuple):
    """How one value at the head of a loop follows from another.

    - Without a `cast` or a `factor` it equals `other`, which may be from outside the loop.
    - With a `cast`, it is that cast of `other`.
    - With a `factor`, it moves that many times as far from its first value as `other` does.
    - With `ops.LOAD` as the cast, it is what the load `other` would read.
    - With `FORMULA` as the cast, it is what the other function's instruction `other` computes.
    """

    other: Carried | Value
    cast: ops.Opcode = ops.NONE
    factor: int = 0


@dataclass(slots=True)
class Guesses:
    # What the source's loops do. These only grow, until its execution confirms them.
    may_be: dict[Carried, Flags] = field(default_factory=dict)
    origins: dict[Carried, Objects] = field(default_factory=dict)
    escaped: dict[Block, Escaped] = field(default_factory=dict)
    clobbered: set[tuple[Block, Instruction]] = field(default_factory=set)
    """A loop's header, and a load whose bytes the loop may write."""

    # How the two functions correspond.
    allocas: dict[Instruction, Instruction] = field(default_factory=dict)
    """The source's alloca for each of the target's that has one."""
    rotated: frozenset[Loop] = frozenset()
    """The loops of either function that are run as if they tested last."""
    runs_once: set[Block] = field(default_factory=set)
    """The headers of the source's loops that never take a back edge."""
    redundant: dict[Carried, Relation] = field(default_factory=dict)
    """The source's phis that follow from others."""
    rejected: set[tuple[Carried, Relation]] = field(default_factory=set)
    unshared: set[tuple[Block, Region]] = field(default_factory=set)
    """A loop of the source, and a private alloca whose contents differ at its head."""
