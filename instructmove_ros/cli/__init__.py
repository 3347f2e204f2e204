"""The `instructmove` command, one file for each verb. Start at `main.py`.

Each verb imports what it needs, so that help comes at once. `evaluate`, `generate` and `protocol`
need MuJoCo, and are in `sim_bridge/commands.py`.
"""
