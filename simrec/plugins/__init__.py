"""Finding, loading and checking the agents, metrics and listener behaviour that users add."""
