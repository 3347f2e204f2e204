"""Bedside things and personal belongings."""
