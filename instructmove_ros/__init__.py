"""Measure whether robot policies follow their instructions, in simulation and on real arms."""

from instructmove_ros.utils.pip_ros import isolate
from instructmove_ros.utils.venv import use_active_environment

__version__ = "0.2.0"

use_active_environment()
isolate()
