"""Whether a change refines the code that it replaces."""
