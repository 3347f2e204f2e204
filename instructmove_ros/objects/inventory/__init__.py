"""A lab's own objects and their simulated twins. `docs/formats.md` describes the file."""
