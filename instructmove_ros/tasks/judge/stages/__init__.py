"""Judges a goal with stages of a lab's own."""
