"""What the bare table looks like in one view: its colours, and the noise in its depth."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import cv2
import numpy as np
from scipy.ndimage import binary_dilation

from instructmove_ros.geometry import Array
from instructmove_ros.rig.tracking.views import CameraView, color_features

_LEAST_HEIGHT, _MOST_HEIGHT = 0.007, 0.02  # The range of `TableModel.noise_height`.
_DEVIATIONS = 4.5  # Real noise comes in patches, and has long tails.
_BIN = np.array([0.022, 0.022, 0.024])  # In `color_features`: red, green and brightness.
_BINS = (46, 46, 24)
_RARE = 0.003  # The share of the table under which a colour is a stain.
# A bin's neighbours count too, and one more on the dark side for shadows.
_NEIGHBOURS = np.ones((3, 3, 5), bool) & np.array([1, 1, 1, 1, 0], bool)


@dataclass(frozen=True, eq=False)
class TableModel:
    """Tells the table from what lies on it, which depth alone cannot do near an edge."""

    noise_height: float
    """Metres that the bare table may seem to rise."""
    distinct: Array
    """A mask of the pixels whose colour is none of the table's."""

    @cached_property
    def beside_distinct(self) -> Array:
        """The same, and their neighbours."""
        return cv2.dilate(self.distinct.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)

    @classmethod
    def of(cls, view: CameraView, sample: Array) -> Self:
        """From a levelled view, and its `table_sample`."""
        heights = view.heights.ravel()[sample]
        deviation = 1.48 * np.median(np.abs(heights))
        noise_height = float(np.clip(_DEVIATIONS * deviation, _LEAST_HEIGHT, _MOST_HEIGHT))
        red, green, blue = cv2.split((view.color >> 2).astype(np.int32))
        bins = _bin_of_color()[red << 12 | green << 6 | blue]
        bare = bins.ravel()[sample[np.abs(heights) < noise_height]]
        usual = np.bincount(bare, minlength=np.prod(_BINS)) > _RARE * len(bare)
        return cls(noise_height, ~binary_dilation(usual.reshape(_BINS), _NEIGHBOURS).ravel()[bins])


@cache
def _bin_of_color() -> Array:
    """The histogram's bin for each colour of six bits a channel."""
    colors = 4 * np.indices((64, 64, 64)).reshape(3, -1).T + 2
    bins = (color_features(colors)[:, [0, 1, 3]] / _BIN).astype(int)
    return np.ravel_multi_index(tuple(bins.T), _BINS).astype(np.uint16)
