"""The demo: the whole product at work on the simulated toll plaza."""
