"""How far points are from the arms, whose shapes are taken as boxes."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from instructmove_ros.geometry import Array, box_distance, invert, transform
from instructmove_ros.robot.collision_model import collision_shapes
from instructmove_ros.robot.embodiment import Robot

_MAX_DISTANCE = 0.06  # Metres. Greater distances are reported as this.


class ArmShapes:
    """A box around each part of each arm, posed by `move`."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        # Use each link's visual shapes, but a finger's collision shapes, which follow its taper.
        links = {
            name: link if link.kind == "prismatic" else replace(link, collisions=link.visuals)
            for name, link in robot.links.items()
        }
        self._parts = []
        for arm in robot.arms.values():
            chain = [link for link in links.values() if link.joint in arm.joint_names]
            chain.insert(0, links[chain[0].parent])
            flange = invert(chain[-1].origin) @ arm.chain.origins[-1]
            self._parts.append(collision_shapes(chain, links, flange))
        shapes = [part.shape for parts in self._parts for part in parts]
        self._sizes = np.array([shape.size for shape in shapes])
        self._centers = transform(np.array([s.vertices.min(axis=0) + s.size / 2 for s in shapes]))
        self._reach = (np.linalg.norm(self._sizes, axis=1) / 2 + _MAX_DISTANCE) ** 2
        self.move(robot.home)

    def move(self, state: Array) -> None:
        frames = []
        for arm, parts in zip(self._robot.arms.values(), self._parts, strict=True):
            configuration = state[arm.span]
            in_links = np.array([part.frame for part in parts])
            in_links[:, :3, 3] += configuration[-1] * np.array([part.slide for part in parts])
            links = arm.chain.frames(configuration[:-1])
            frames.append(links[[part.link for part in parts]] @ in_links)
        self._frames = np.concatenate(frames) @ self._centers

    def at(self, *states: Array) -> Self:
        """A copy that stands in all these poses at once."""
        posed = copy(self)
        posed.repeat(states)
        return posed

    def repeat(self, states: tuple[Array, ...]) -> None:
        """Gives every part a box for each of these poses. It cannot be moved afterwards."""
        frames = []
        for state in states:
            self.move(state)
            frames.append(self._frames)
        self._frames = np.concatenate(frames)
        self._sizes = np.tile(self._sizes, (len(states), 1))
        self._reach = np.tile(self._reach, len(states))

    def distance(self, points: Array) -> Array:
        distances = np.full(len(points), _MAX_DISTANCE)
        centers = self._frames[:, :3, 3]
        squares = (points * points).sum(axis=1) - 2 * centers @ points.T
        within = squares < (self._reach - (centers * centers).sum(axis=1))[:, None]
        for index in np.flatnonzero(within.any(axis=1)):
            # Most of an arm's points lie in several shapes, and the first is enough.
            near = np.flatnonzero(within[index] & (distances > 0.003))
            local = (points[near] - centers[index]) @ self._frames[index, :3, :3]
            distances[near] = np.minimum(distances[near], box_distance(local, self._sizes[index]))
        return distances
