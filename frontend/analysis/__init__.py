"""Analyses of one function: control flow and memory."""
