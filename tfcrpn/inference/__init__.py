"""Tensor code from pixels to words and lines, which every engine and export runs."""
