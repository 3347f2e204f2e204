"""Trial plans: several policies on the same scenes, in a balanced order. Start with `design.py`."""
