"""The `objects` commands that need MuJoCo. Start with `commands.py` and `import_command.py`."""
