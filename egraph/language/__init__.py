"""The rule language: reading, typing and proving rules."""
