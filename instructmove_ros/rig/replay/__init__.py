"""Runs a recorded episode's commands again. Start at `player.py`."""
