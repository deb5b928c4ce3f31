"""Scripts for maintaining simrec. They are not installed with it."""
