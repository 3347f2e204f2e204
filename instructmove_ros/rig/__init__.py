"""The live rig: its drivers, calibration, object tracking and operator page."""
