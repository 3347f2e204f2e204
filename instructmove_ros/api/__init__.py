"""The Python API: `functions.py` has it, and `keywords.py` what it shares with the commands."""
