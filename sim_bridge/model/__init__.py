"""Builds the MuJoCo models of a scene."""
