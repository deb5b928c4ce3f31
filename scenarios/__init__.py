"""The scenarios that ship with simrec, one YAML file per question."""
