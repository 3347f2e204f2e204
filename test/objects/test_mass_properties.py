"""Mass properties against the textbook."""

import numpy as np

from instructmove_ros.geometry import BOX_CORNERS
from instructmove_ros.objects.mass_properties import mass_properties


def test_two_halves_of_a_box_have_the_inertia_of_the_box():
    halves = [BOX_CORNERS * (1, 3, 4) + (x, 5, 0) for x in (-0.5, 0.5)]
    center, inertia = mass_properties(halves, (1, 1), 12)
    np.testing.assert_allclose(center, (0, 5, 0), atol=1e-12)
    np.testing.assert_allclose(inertia, np.diag([9 + 16, 4 + 16, 4 + 9]), atol=1e-12)


def test_the_denser_part_draws_the_centre_of_mass():
    center, _ = mass_properties([BOX_CORNERS, BOX_CORNERS + np.array([4, 0, 0])], (1, 3), 1)
    np.testing.assert_allclose(center, (3, 0, 0), atol=1e-12)
