"""Builds a scene's MuJoCo models: `physics.py` (read it first) to step, and `visual.py` to draw."""
