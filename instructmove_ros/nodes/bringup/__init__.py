"""Launch arguments, and the processes that each launch starts. Start at `launches.py`."""
