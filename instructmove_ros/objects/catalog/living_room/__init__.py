"""Ornaments, toys and gadgets."""
