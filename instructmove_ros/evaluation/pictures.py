"""The size, lenses and quality of a run's pictures, as its folder or its policies decide them."""

from typing import Self

from instructmove_ros.backends import Backend
from instructmove_ros.config import Config
from instructmove_ros.config.cameras import Resolution
from instructmove_ros.config.poses import Lenses, Poses
from instructmove_ros.config.simulation import Quality
from instructmove_ros.evaluation.run import Run
from instructmove_ros.utils.schema import StrictModel

_LIVE = ("lockstep", "real_time")


class Pictures(StrictModel):
    """Picture settings that replace a run's own. A launch hands them to its nodes as JSON."""

    resolution: Resolution
    image_size: Resolution | None = None
    """As in `Run`."""
    lenses: Lenses = Lenses()
    """For the simulated cameras whose lenses the configuration does not give."""
    quality: Quality | None = None
    ignores_poses: bool = False
    """Whether the run began under release 0.1, whose simulator ignored `poses`."""

    @classmethod
    def of(cls, run: Run) -> Self:
        """The settings that leave the run as it is."""
        return cls(resolution=run.resolution, image_size=run.image_size)

    def applied_to(self, run: Run) -> Run:
        config = self.in_config(run.config, run.backend, live=run.mode in _LIVE)
        sizes = {"resolution": self.resolution, "image_size": self.image_size}
        scenes = {"workspace": None} if self.ignores_poses else {}
        return run.model_copy(update=sizes | scenes | {"config": config})

    def in_config(self, config: Config, backend: Backend, *, live: bool) -> Config:
        if self.quality:
            config = config.with_quality(self.quality)
        if live:
            cameras = config.cameras.model_copy(update={"resolution": self.resolution})
            config = config.model_copy(update={"cameras": cameras})
        if not backend.has_drivers:
            poses = self._with_lenses(Poses() if self.ignores_poses else config.poses)
            return config.model_copy(update={"poses": poses})
        truth = {"poses": self._with_lenses(config.emulation.poses)}
        return config.model_copy(update={"emulation": config.emulation.model_copy(update=truth)})

    def _with_lenses(self, poses: Poses) -> Poses:
        if not self.lenses.entries:
            return poses
        lenses = Lenses(**self.lenses.entries | poses.lenses.entries)
        return poses.model_copy(update={"lenses": lenses})
