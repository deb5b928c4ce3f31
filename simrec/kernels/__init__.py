"""Compiled building blocks that the world, the environments and the agents share."""
