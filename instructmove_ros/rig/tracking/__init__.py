"""Follows objects with the RGB-D cameras."""
