"""The object library."""
