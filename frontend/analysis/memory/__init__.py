"""Loads as values: which load equals which value, and which accesses nothing can observe."""

from eqcombine.frontend.analysis.memory.effects import is_plain_load
from eqcombine.frontend.analysis.memory.loads import Memory, prepare_reuse
from eqcombine.frontend.analysis.memory.unobservable import unobservable

__all__ = ["Memory", "is_plain_load", "prepare_reuse", "unobservable"]
