"""An equality-saturation optimizer for LLVM IR."""
