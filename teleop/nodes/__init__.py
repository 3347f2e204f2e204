"""The teleoperation nodes."""
