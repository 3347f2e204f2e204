"""`instructmove doctor --tracking`: watches a still scene, and says how well it is tracked.

Start with `routine.py`. Lengths are metres, times are seconds, and shares run from 0 to 1.
"""
