"""Whatever chooses the arms' actions. Read `policy.py` first, and then `executor.py`."""
