"""Motions that a backend carries out by itself: trajectories, and going home."""
