"""Sources of changes to float code that rules cannot express."""
