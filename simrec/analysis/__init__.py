"""A finished study: its tables and the statistics drawn from them."""
