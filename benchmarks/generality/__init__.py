"""The pages that render_pages.py draws, and the figures that measure_generality.py prints."""
