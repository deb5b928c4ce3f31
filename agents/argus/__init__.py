"""Cross-ARGUS, the teacher that Sona distils and that can rank for the cascade, with its encoder."""
