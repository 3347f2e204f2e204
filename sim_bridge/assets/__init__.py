"""The `objects` commands that need MuJoCo."""
