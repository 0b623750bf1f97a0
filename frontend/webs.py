"""Webs of phis and selects that only pass one value round."""

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.values import Value

_MAX_ENTERING = 3
"""A value, undef and poison."""


def only_input(phi: Instruction) -> Value | None:
    """The one value that ever enters the web of a phi.

    Undef may enter too if that is a constant. Any other value might by then be a later trip's.
    """
    return _only_input(phi, (ops.PHI, ops.SELECT)) or _only_input(phi, (ops.PHI,))


def _only_input(phi: Instruction, members: tuple[Opcode, ...]) -> Value | None:
    web, entering = [phi], dict[Value, None]()
    for member in web:
        for arg in member.args[member.op == ops.SELECT :]:
            if not (isinstance(arg, Instruction) and arg.op in members):
                entering[arg] = None
            elif arg not in web and len(web) < policy.PHI_WEB:
                web.append(arg)
            elif arg not in web:
                return None
        if len(entering) > _MAX_ENTERING:
            return None
    defined = [each for each in entering if not (each.op == ops.CONST and max(each.imm) < 0)]
    if len(defined) == 1 and defined[0].op == ops.CONST and min(defined[0].imm) >= 0:
        return defined[0]
    return next(iter(entering)) if len(entering) == 1 else None
