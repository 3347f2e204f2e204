"""Captures the empty table and the surroundings, for the simulator to draw.

`capture.py` takes the pictures, and `building.py` makes the scenery of them.
"""
