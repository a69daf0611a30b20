"""Starts a detector without importing TensorFlow's Python package, which takes most of a run.

The first run keeps the graph that it traced. Later ones hand it straight to TensorFlow's C library.
"""
