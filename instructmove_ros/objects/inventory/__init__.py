"""A lab's own objects and their simulated twins. `docs/inventory.md` describes the file."""
