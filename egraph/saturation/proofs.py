"""Answering egglog's questions: whether a rule is proved at the types at which it has matched."""

from functools import cache

from eqcombine.egraph.language.firing import runnable
from eqcombine.egraph.language.soundness import is_proved_at
from eqcombine.egraph.language.statements import read_rules, shipped_files
from eqcombine.egraph.language.typings import free_sorts, scalar_of
from eqcombine.egraph.saturation.program import RuleFiles
from eqcombine.egraph.saturation.schema import TYPE_BITS, kind_and_width

_statements = cache(read_rules)


@cache
def is_proved(extra: RuleFiles, key: str, packed: int) -> bool:
    """`key` numbers the rule's file, its statement, and which of that statement's rules it is.

    `packed` holds the type of each free sort, the first in its lowest bits.
    """
    file, index, variant = map(int, key.split())
    statement = _statements(*(*shipped_files(), *extra)[file])[index]
    rule = list(runnable(statement, growth=True))[variant]
    numbers = (packed >> TYPE_BITS * place for place in range(len(free_sorts(rule))))
    return is_proved_at(rule, [scalar_of(*kind_and_width(number)) for number in numbers])
