"""A simulator of recommender feedback loops in music."""
