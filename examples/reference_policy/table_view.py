"""What the policy knows of the table in one episode. Training sees its episodes the same way."""

import numpy as np

from examples.reference_policy.hand_poses import mirrored
from examples.reference_policy.height_map import Array, HeightMap, Observation
from examples.reference_policy.regions import Region, follow, propose
from examples.reference_policy.steps import Step

LAST_LOOK = 0.05
"""Metres from a grasp, within which the fingers hide the object."""


class TableView:
    """The map, and the regions that were proposed at the first look."""

    def __init__(self, first: Observation) -> None:
        self.map = HeightMap(first)
        self.regions = propose(self.map, first)
        self.top = float(self.map.heights.max())

    def look_again(self, observation: Observation, index: int) -> None:
        """Brings the map up to date, and with it the region that a hand goes for."""
        self.map.update(observation)
        others = self.regions[:index] + self.regions[index + 1 :]
        self.regions[index] = follow(self.regions[index], others, self.map)

    def region_at(self, place: Array) -> tuple[int, float]:
        """The index of the region at a place, and its distance. Of two, it is the one on top."""
        distances = np.array(
            [np.linalg.norm(each.points[:, :2] - place[:2], axis=1).min() for each in self.regions]
        )
        from_middles = np.linalg.norm([each.center - place[:2] for each in self.regions], axis=1)
        sizes = np.array([each.mask.sum() for each in self.regions])
        index = int(np.argmin(distances + 0.3 * from_middles + 2e-5 * sizes))
        return index, float(min(distances[index], from_middles[index]))

    def region_under(self, place: Array) -> Region | None:
        """The largest region whose outline holds a place."""
        return next((region for region in self.regions if region.surrounds(place)), None)

    def via_of(self, step: Step) -> Array | None:
        """The place that a step passes over, as the left arm has it."""
        if step.via is None or step.via >= len(self.regions):
            return None
        return mirrored(self.regions[step.via].center, step.arm)
