"""Costs, and the choice, placement and safety of new instructions."""
