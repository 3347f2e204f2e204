"""Turns run folders into `report.html`, `summary.json` and tables. Start with `findings.py`."""
