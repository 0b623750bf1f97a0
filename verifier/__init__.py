"""Whether one function refines another: proved over their shared skeleton, or refuted by a run."""
