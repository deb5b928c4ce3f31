"""Sona: a generator of semantic IDs and a distilled ranker over one encoder."""
