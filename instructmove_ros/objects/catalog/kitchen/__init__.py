"""Tableware, cookware and what stands on a kitchen counter."""
