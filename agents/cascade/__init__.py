"""A YouTube-style cascade: candidate sources, a pre-ranker and a ranker."""
