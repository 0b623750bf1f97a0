"""Where work runs: killable processes, here or on a cluster, and the cache of its results."""
