"""Mobius: one two-tower model that retrieves by response, relevance and business weight."""
