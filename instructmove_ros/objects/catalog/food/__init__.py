"""Fruit, vegetables, snacks and groceries."""
