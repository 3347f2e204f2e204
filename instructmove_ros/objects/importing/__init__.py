"""Turns meshes from elsewhere into assets. `docs/importing.md` describes the steps."""
