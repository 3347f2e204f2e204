"""The RoboFollow benchmark: four scenes, each at four levels, and their wide variants."""
