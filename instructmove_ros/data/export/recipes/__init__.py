"""Training scripts for an export, which never import this package. Read `writing.py` first."""

from instructmove_ros.data.export.recipes.writing import write_recipes

__all__ = ["write_recipes"]
