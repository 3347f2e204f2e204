"""Emulated arms and cameras, which MuJoCo drives under the real drivers. Start with `node.py`."""
