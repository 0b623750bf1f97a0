"""The e-graph beside its rivals: our worklist combiner, and LLVM's passes."""
