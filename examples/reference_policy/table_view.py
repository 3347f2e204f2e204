"""What the policy knows of the table in one episode. Training sees its episodes the same way."""

import numpy as np

from examples.reference_policy.height_map import FIXED_CAMERA, Array, HeightMap, Observation
from examples.reference_policy.regions import Region, follow, propose


class TableView:
    """The map, and the regions that were proposed at the first look."""

    def __init__(self, first: Observation) -> None:
        self.map = HeightMap(first)
        self.regions = propose(self.map)
        self.top = float(self.map.heights.max())

    def look_again(self, observation: Observation, arm: str, index: int) -> Region:
        """Brings the map up to date, and with it the region that this arm goes for."""
        self.map.update(observation, [FIXED_CAMERA, f"{arm}_wrist"])
        others = self.regions[:index] + self.regions[index + 1 :]
        self.regions[index] = follow(self.regions[index], others, self.map)
        return self.regions[index]

    def region_at(self, place: Array, *, largest: bool) -> tuple[int, float]:
        """The index of the region at a place, and its distance. Of two, one stands on the other."""
        distances = np.array(
            [np.linalg.norm(each.points[:, :2] - place[:2], axis=1).min() for each in self.regions]
        )
        from_middles = np.linalg.norm([each.center - place[:2] for each in self.regions], axis=1)
        sizes = np.array([each.mask.sum() for each in self.regions])
        index = int(
            np.argmin(distances + 0.3 * from_middles + (-1 if largest else 1) * 2e-5 * sizes)
        )
        return index, float(min(distances[index], from_middles[index]))
