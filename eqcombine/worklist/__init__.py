"""A worklist combiner with our rules, so that it differs from the e-graph only in its method."""
