"""The nodes that need a leader: the collector, the deployer, and the leaders' own."""
