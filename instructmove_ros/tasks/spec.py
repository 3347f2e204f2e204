"""The episode spec: the one document that scene, expert, judge and operator all read."""

import hashlib
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy.spatial.transform import Rotation

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.objects import library
from instructmove_ros.objects.asset import Asset, Cavity
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.goals import ONLY_TARGETS as ONLY_TARGETS
from instructmove_ros.tasks.goals import STEP_NEEDS, Coordinate, check_goals
from instructmove_ros.tasks.goals import Action as Action
from instructmove_ros.tasks.goals import Description as Description
from instructmove_ros.tasks.goals import Goal as Goal
from instructmove_ros.tasks.goals import Meaning as Meaning
from instructmove_ros.tasks.goals import Relation as Relation
from instructmove_ros.tasks.goals import Step as Step
from instructmove_ros.utils.schema import StrictModel
from instructmove_ros.utils.user_modules import MODULE, NAME

MAX_SEED = 2**53 - 1  # The largest integer that every JSON reader keeps exact.
MAX_TASK_NAME = 120
_SIZE_TOLERANCE = 0.001  # Metres. A spec typed by hand may round to millimetres.

LANGUAGES = ("given", "swapped", "generic", "empty", "absent")
WORDINGS = ("seen", "unseen", "caption", "unseen_caption")

Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
TaskName = Annotated[
    str, Field(pattern=rf"^([A-Za-z0-9_/]{{1,64}}|{MODULE}:{NAME})$", max_length=MAX_TASK_NAME)
]
"""One of ours, or a lab's family as `package.module:function`. To read one imports nothing."""
TaskCode = Annotated[str, Field(pattern=r"^[0-9a-f]{0,64}$", exclude_if=lambda code: not code)]
"""The digest of the code of a lab's family. Our own tasks have none."""
TimeLimit = Annotated[float, Field(ge=1, le=600)]
_Vector = tuple[Coordinate, Coordinate, Coordinate]
_Level = Annotated[float, Field(ge=0, le=4)]


def episode_name(task: str, seed: int, take: int = 1) -> str:
    """An episode's name, on topics and in file names."""
    stem = task.translate(str.maketrans("/.:", "_--"))
    return f"{stem}-{seed:06}" + (f"-take{take}" if take > 1 else "")


def is_own_family(task: str) -> bool:
    """Whether a task is a family in a lab's module."""
    return ":" in task


class Marker(StrictModel):
    """An ArUco marker of the 4x4 dictionary, in the middle of an object's top or floor.

    Its top edge lies along the object's length.
    """

    id: Annotated[int, Field(ge=0, le=49)]
    side: Annotated[float, Field(ge=0.01, le=0.2)]  # Of the black square, in metres.


class SceneObject(StrictModel):
    """One object of a scene, standing upright. Units are metres, radians and kilograms."""

    id: str
    asset: str
    category: str
    color: str
    shape: str
    material: str
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    position: _Vector  # Of the centre of the bounding box.
    yaw: float
    cavity: Cavity | None = None
    mass: Annotated[float, Field(gt=0, le=50)] | None = None
    """Set, like `friction`, where it differs from the asset's."""
    friction: Annotated[float, Field(gt=0, le=5)] | None = None
    texture: Seed | None = None  # Seeds a faint pattern over its surface.
    library: str | None = None  # The folder that an imported asset is in.
    marker: Marker | None = None

    @classmethod
    def of(cls, asset: Asset, x: float, y: float, yaw: float, ground: float = 0) -> Self:
        """The asset, standing upright at the height `ground`."""
        size = np.round(asset.size, 5)
        return cls(
            id=asset.name,
            asset=asset.name,
            category=asset.category,
            color=asset.color,
            shape=asset.shape,
            material=asset.material,
            size=tuple(size),
            position=(x, y, round(ground + size[2] / 2, 6)),
            yaw=yaw,
            cavity=asset.cavity,
            library=asset.folder,
            marker=Marker(id=asset.marker[0], side=asset.marker[1]) if asset.marker else None,
        )

    def load(self) -> Asset:
        """Load its asset. One of another size is refused, since it would make another scene."""
        asset = library.load(self.asset, self.library)
        if np.abs(asset.size - self.size).max() > _SIZE_TOLERANCE:
            raise InstructMoveError(
                f"{self.asset} has another size than when this scene was made; "
                "restore its library, or make the scene again"
            )
        return asset

    @property
    def pose(self) -> Pose:
        return Pose.upright(self.position, self.yaw)


class Light(StrictModel):
    """The main light. Its levels multiply the usual ones."""

    direction: _Vector
    color: tuple[_Level, _Level, _Level]
    ambient: _Level


class CameraShift(StrictModel):
    """A camera's offset from its usual pose, in its own optical frame."""

    position: _Vector
    rotation: _Vector  # An axis times an angle.


class Noise(StrictModel):
    """A sensor's noise. Each frame's is drawn from the seed, the camera's name and the stamp."""

    seed: Seed
    level: Annotated[float, Field(ge=0, le=64)]  # Its deviation at middle grey, of 255.


def _if_set() -> Any:
    """An optional field that is written only when set, so that earlier releases read the rest."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Variation(StrictModel):
    """How the simulated room and cameras differ from the usual ones."""

    light: Light | None = None
    table: Seed | None = None  # Seeds its texture.
    cameras: dict[str, CameraShift] = Field(default_factory=dict)
    background: Seed | None = _if_set()  # Seeds the floor and walls.
    clutter: Seed | None = _if_set()  # Seeds what stands around the table.
    exposure: Annotated[float, Field(ge=-4, le=4)] | None = _if_set()  # In stops.
    white_balance: tuple[_Level, _Level, _Level] | None = _if_set()  # Gains on linear RGB.
    blur: Annotated[float, Field(ge=0, le=0.05)] | None = _if_set()
    """A Gaussian's deviation, as a share of the picture's height."""
    noise: Noise | None = _if_set()

    def applied_to(self, robot: Robot) -> Robot:
        """The robot with its cameras shifted. An added one takes the shift of one mounted alike."""
        cameras, shifts = dict(robot.cameras), dict(self.cameras)
        own = load_robot(robot.name).cameras
        for index, name in enumerate(sorted(cameras.keys() - own.keys() - shifts.keys())):
            is_fixed = not cameras[name].arm
            if alike := [n for n in own if n in shifts and (not own[n].arm) == is_fixed]:
                shifts[name] = shifts[alike[index % len(alike)]]
        for name in shifts.keys() & cameras.keys():
            shift, camera = shifts[name], cameras[name]
            move = transform(shift.position, Rotation.from_rotvec(shift.rotation).as_matrix())
            cameras[name] = replace(camera, mount=Pose.from_matrix(camera.mount.matrix @ move))
        return replace(robot, cameras=cameras)


class Spec(StrictModel):
    """One episode: its scene, instruction, goal and start state."""

    format: Literal[1] = 1
    task: TaskName
    task_code: TaskCode = ""
    seed: Seed
    take: Annotated[int, Field(ge=1, le=1_000_000)] = 1  # An operator may record an episode again.
    label: Annotated[str, Field(max_length=100)] | None = None  # Which task of a RoboFollow cell.
    split: str
    robot: str
    language: str = "given"
    wording: str = "seen"
    instruction: str
    template: str | None = _if_set()  # The instruction's, if it is a lab's own.
    meaning: Meaning | None = None  # None if the words name no object, or are the user's own.
    objects: Annotated[tuple[SceneObject, ...], Field(max_length=32)] = ()
    goal: Goal | None = None  # What is judged. None for an instruction of the user's own.
    original: Goal | None = None  # Under `swapped`, what would have been asked for.
    candidates: tuple[Goal, ...] = ()  # Every goal that the scene allows.
    start: tuple[float, ...]  # The robot's state at the start.
    time_limit: TimeLimit
    variation: Variation = Variation()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        by_id = self.by_id()
        if len(by_id) != len(self.objects):
            raise ValueError("two objects have the same id")
        if any(goal and goal not in self.candidates for goal in (self.goal, self.original)):
            raise ValueError("the goal is not among the candidates")
        for goal in self.candidates:
            if goal.pick not in by_id:
                raise ValueError(f"a goal picks {goal.pick!r}, which is not in the scene")
            self._check_steps(goal.steps, by_id)
            if goal.steps and goal.pick != goal.steps[0].source:
                raise ValueError(f"a goal picks {goal.pick!r}, but its first step moves another")
            place = None if goal.steps else goal.place
            if place is not None and not (place in by_id and by_id[place].cavity):
                raise ValueError(f"a goal places in {goal.place!r}, which is not a container here")
        check_goals(self.candidates, {item.id: bool(item.cavity) for item in self.objects})
        arms = load_robot(self.robot).arms.values()
        lower = np.concatenate([arm.lower for arm in arms])
        upper = np.concatenate([arm.upper for arm in arms])
        if len(self.start) != len(lower) or ((self.state < lower) | (self.state > upper)).any():
            raise ValueError(f"start must be {len(lower)} positions within the joints' ranges")
        return self

    def _check_steps(self, steps: tuple[Step, ...], by_id: dict[str, SceneObject]) -> None:
        if len(steps) > 1 and [step.action for step in steps] != ["pick_up"] * 2:
            raise ValueError("a goal of several steps must be two pickups")
        for step in steps:
            what = f"a {step.action} step"
            if {step.source, step.target, step.over, step.avoid} - {None, *by_id}:
                raise ValueError(f"{what} names what is not in the scene")
            if step.arm not in load_robot(self.robot).arms:
                raise ValueError(f"{what} names the arm {step.arm!r}, which {self.robot} lacks")
            if any(getattr(step, key) is None for key in STEP_NEEDS[step.action]):
                raise ValueError(f"{what} needs {', '.join(STEP_NEEDS[step.action])}")
            if step.side in ("near", "far", "on"):
                raise ValueError(f"{what} has {step.side!r}, which is not a side")
            if by_id[step.source].category in ONLY_TARGETS:
                raise ValueError(f"{what} moves {step.source!r}, which is only ever a target")
            if step.action == "put_in" and not by_id[str(step.target)].cavity:
                raise ValueError(f"{what} has {step.target!r}, which is not a container")
            if len(set(step.object_ids)) < len(step.object_ids):
                raise ValueError(f"{what} names one object twice")

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.checked(text, "spec")

    @property
    def name(self) -> str:
        return episode_name(self.task, self.seed, self.take)

    @property
    def state(self) -> Array:
        return np.array(self.start)

    @property
    def layout_digest(self) -> str:
        """A short hash of where the objects are, by which episodes of one scene are matched."""
        layout = [(item.id, item.position, item.yaw) for item in self.objects]
        return hashlib.sha256(repr(layout).encode()).hexdigest()[:12]

    def by_id(self) -> dict[str, SceneObject]:
        return {item.id: item for item in self.objects}
