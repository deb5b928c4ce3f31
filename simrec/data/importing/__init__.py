"""Importing a real log as simrec's event table."""
