"""Loads as values: which load equals which value, and which accesses nothing can observe."""

from frontend.memory.effects import is_plain_load
from frontend.memory.loads import Memory, prepare_reuse
from frontend.memory.unobservable import unobservable

__all__ = ["Memory", "is_plain_load", "prepare_reuse", "unobservable"]
