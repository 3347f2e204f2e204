"""Motions that a backend runs by itself: trajectories and homing. Read arm_controller.py first."""
