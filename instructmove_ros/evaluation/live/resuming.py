"""What may differ when a live run is resumed."""

from instructmove_ros.config import Buses, OperatorConfig, Poses
from instructmove_ros.evaluation.run import Run


def without_upkeep(run: Run) -> Run:
    """The run as its folder knows it.

    A run on a rig lasts days, in which a camera is bumped and calibrated again, or a bus or a pedal
    is renamed. Each recording has the configuration that held for it.
    """
    config = run.config
    upkeep: dict[str, object] = {"operator": OperatorConfig()}
    if run.backend != "sim":
        upkeep |= {"poses": Poses(), "arms": config.arms.model_copy(update={"buses": Buses()})}
    return run.model_copy(update={"config": config.model_copy(update=upkeep)})
