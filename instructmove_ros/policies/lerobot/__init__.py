"""Policies that lerobot trained. Only `policy` imports it."""
