"""Turns meshes from elsewhere into assets. `docs/benchmarks.md` describes how."""
