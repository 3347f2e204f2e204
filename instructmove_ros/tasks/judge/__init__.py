"""Stage rules: pure functions of a spec and of poses over time."""
