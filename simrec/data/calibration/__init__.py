"""Fitting a world to real statistics."""
