"""Judges trials from a spec and poses over time, on any backend. Read verdict.py first."""
