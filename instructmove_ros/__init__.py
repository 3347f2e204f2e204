"""Measure whether robot policies follow their instructions, in simulation and on real arms."""

__version__ = "0.1.0"
