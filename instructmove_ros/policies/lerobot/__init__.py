"""Policies that lerobot trained. Read `client.py` first. Only `policy.py` imports lerobot."""
