"""Gymnasium environments over the world."""
