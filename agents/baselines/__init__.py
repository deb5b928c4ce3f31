"""Simple policies that the neural recommenders are measured against."""
