"""Runs trials of a policy, keeps their results in a run folder, and reports on them.

Read `trial.py` first (one trial), then `run.py` (a run's settings) and `batch.py` (many trials).
"""
