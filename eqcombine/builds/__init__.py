"""Standing between the optimizer and the code generator of a real build."""
