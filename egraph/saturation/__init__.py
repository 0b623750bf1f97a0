"""Compiling rules to egglog, and running it."""
