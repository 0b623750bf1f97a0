"""Proving that one function refines another. docs/architecture.md explains the method.

- `pair` gives the verdict, and `proof` makes one attempt after another.
- `execution` runs a function symbolically, as the `source` and then as the `target`.
- The target is matched with the source in `events`, `branches`, `accesses` and `induction`.
- `prover` compares two nodes of the `graph`, and puts `slices` of it to the solver.
"""
