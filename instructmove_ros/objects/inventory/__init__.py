"""A lab's own objects and their simulated twins. Start with `inventory.py`."""
