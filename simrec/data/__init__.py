"""Real logs: importing them, and fitting and checking worlds against them."""
