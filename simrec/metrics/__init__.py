"""What is measured, each thing defined once."""
