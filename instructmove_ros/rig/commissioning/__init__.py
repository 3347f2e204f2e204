"""Commissioning: the checks that a new rig goes through before it is calibrated."""
