"""Watches the table for hands and obstacles, with no spec. Start at `table_watch.py`."""
