"""The superoptimizer: it enumerates terms, tests them on example inputs, and proves a match."""
