"""A policy that follows typed instructions on a live rig. Start at `session.py`."""
