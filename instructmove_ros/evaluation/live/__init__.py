"""Trials on a live graph, with or without an operator. Start at `trial.py`."""
