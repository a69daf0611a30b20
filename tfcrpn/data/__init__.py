"""Labelled pictures, and the batches that training makes of them."""
