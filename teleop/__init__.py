"""Leader devices, engagement, and the workflow that collects demonstrations."""
