"""Figures that change if the body of a built-in object does."""

import numpy as np
from scipy.spatial import ConvexHull

from instructmove_ros.objects import library, robofollow
from instructmove_ros.objects.catalog import instances


def built_in_figures():
    """Size, mass, friction and collision volume, of one object of each category."""
    names = [name for name in instances() if name.endswith("_000")] + list(robofollow.LABELS)
    return {
        asset.name: np.array(
            [
                *asset.size,
                asset.mass,
                asset.friction,
                sum(ConvexHull(h).volume for h in asset.hulls),
            ]
        )
        for asset in map(library.load, names)
    }
