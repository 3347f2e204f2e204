"""Training scripts for an export, which never import this package. Read `writing.py` first."""
