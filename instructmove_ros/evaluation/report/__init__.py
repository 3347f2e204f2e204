"""From run folders to a page and tables: what was found, how surely, and where to watch it."""
