"""Leader devices, and how a follower engages with its leader. Start at `engagement.py`."""
