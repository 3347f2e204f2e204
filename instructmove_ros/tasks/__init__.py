"""Episode specs, and the task families that draw them from seeds."""
