"""An export's dataset card: what its sources are, and how another lab can make it again."""
