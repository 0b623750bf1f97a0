"""The passes that change blocks and edges. `restructure.py` runs them."""
