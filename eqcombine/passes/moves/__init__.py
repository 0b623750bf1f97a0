"""Instructions that only move cells, rewritten from where each cell comes from."""

from eqcombine.passes.moves.stage import improve_moves

__all__ = ["improve_moves"]
