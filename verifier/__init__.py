"""Whether one function refines another: proved by symbolic execution, or refuted by a run."""
