"""The objects in scenes: built-in, imported and a lab's own. Start with `asset.py`."""
