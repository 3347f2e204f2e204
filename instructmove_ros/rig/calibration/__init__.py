"""Finds the cameras, the right base and the table from images of a printed board."""
