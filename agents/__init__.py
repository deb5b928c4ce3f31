"""The recommenders that ship with simrec. They are found through the `simrec.agents` entry point."""
