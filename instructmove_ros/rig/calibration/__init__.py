"""Finds the cameras, the right base and the table from pictures of a printed board."""
