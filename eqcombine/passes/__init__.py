"""The passes. Each looks at one function, and offers candidates or makes simple edits."""
