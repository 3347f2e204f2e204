"""Parallel work: local processes, Ray, and the shards of a job array. Start with `pool.py`."""
