"""The layers, features and training loop that the agents have in common."""
