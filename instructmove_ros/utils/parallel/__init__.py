"""Work on many machines: the shards of a job array, and Ray. Only `ray_crew` imports Ray."""
