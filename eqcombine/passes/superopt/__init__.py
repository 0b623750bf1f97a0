"""The passes that put slices of a function to the superoptimizer of `egraph/superopt/`."""
