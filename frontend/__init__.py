"""LLVM IR in and out, its data model, and control flow."""
