"""Measure whether robot policies follow their instructions, in simulation and on real arms.

`generate` records demonstrations, `evaluate` scores a policy, and `load_results` reads trials.
"""

from instructmove_ros.api.functions import evaluate, generate, load_results
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.pip_ros import isolate
from instructmove_ros.utils.venv import use_active_environment

__all__ = ["InstructMoveError", "evaluate", "generate", "load_results"]
__version__ = "0.2.0"

use_active_environment()
isolate()
