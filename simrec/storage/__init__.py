"""Reading and writing files: YAML, checkpoints and the layout of a run folder."""
