"""Runs a recorded episode's commands again."""
