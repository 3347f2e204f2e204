"""Toiletries and bath toys."""
