"""Turns meshes from elsewhere into assets. Start with `sources.py`, then `normalize.py`."""
