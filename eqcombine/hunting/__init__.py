"""`hunt`: the gains that LLVM leaves, each as a minimal and proved pair of functions."""
