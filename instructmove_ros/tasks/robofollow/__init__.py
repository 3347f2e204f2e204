"""The RoboFollow benchmark: four scenes at four levels, and wide variants. Read cells.py first."""
