"""Files, YAML, locks and worker processes. Nothing here knows of robots."""
