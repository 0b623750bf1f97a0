"""The machine decides: compile equal programs with LLVM's code generator, and keep the best."""
