"""The passes that change blocks and edges. `restructure.py` runs them.

A phi is a select on the edge that was taken, and a branch is a select of the next block. These
passes move code between the two forms, and the e-graph then simplifies whatever became a select.
"""
