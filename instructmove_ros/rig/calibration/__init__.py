"""Calibrates the cameras, the bases and the table from images of a printed board.

`routine.py` collects the views, and `solution.py` turns them into poses.
"""
