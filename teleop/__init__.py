"""Leader devices, and the collection of demonstrations. Start at `session.py`."""
