"""Turns recordings into a training dataset, with recipes for trainers. Read `exporter.py` first."""
