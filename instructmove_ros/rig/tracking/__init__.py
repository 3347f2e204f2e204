"""Tracks objects' poses with the RGB-D cameras. Start with `tracker.py`, then `track.py`.

Frames are 4x4 matrices, points are arrays (N, 3), lengths are metres and times are seconds.
"""
