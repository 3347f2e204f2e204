"""Files, YAML, validation, locks and workers, with no robotics. Start with `schema.py`."""
