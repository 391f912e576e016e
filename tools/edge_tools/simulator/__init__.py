"""A simulated toll plaza, for the demo and for tests that need exact ground truth."""
