"""What each trainer needs beside the data. The scripts written here never import this package."""

from instructmove_ros.data.export.recipes.writing import write_recipes

__all__ = ["write_recipes"]
