"""Measurements of the installed `eqcombine`, from outside. See docs/benchmarks.md."""
