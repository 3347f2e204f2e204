"""Leader devices, and how a follower engages with its leader."""
