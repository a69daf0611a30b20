"""The ways to run the inference graph."""
