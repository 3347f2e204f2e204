"""Judges a goal with stages of a lab's own. Read verdict.py, then rule.py and observer.py."""
