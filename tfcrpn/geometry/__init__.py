"""Quads and rotated boxes on NumPy and Shapely.

One convention holds everywhere. Coordinates are pixels, x to the right and y down, with the
top-left pixel spanning 0 to 1. A quad is (4, 2) and runs clockwise on screen. A rotated box is
(centre x, centre y, width, height, angle), its angle in radians, clockwise on screen.
"""
