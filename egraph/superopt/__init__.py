"""Discovery: cheaper forms of a value that no rule gives, found by simulation and then proved."""
