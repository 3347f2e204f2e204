"""Recordings as training data, with the recipes to train on it."""
