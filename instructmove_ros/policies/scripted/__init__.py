"""The built-in policies, which use object poses and no camera. Read agents.py, then expert.py."""
