"""Checks an arm's joints against what the depth cameras see, before each larger motion."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.commissioning.logbook import judged
from instructmove_ros.rig.commissioning.session import Session, UnsafeError
from instructmove_ros.rig.commissioning.table_plane import Plane, find_table
from instructmove_ros.rig.commissioning.zero_fit import ZeroFit, base_offset, fit_zeros
from instructmove_ros.robot.embodiment import Arm

_WRIST_POSES = np.array([(0.2, 0, 0), (0.5, 0, 0.6), (0.5, 0.4, -0.6), (0, 0, 0)])
_LIFTED = np.array([0, 0.12, -0.3])


class ZeroCheck:
    """One arm's views of the table. Each is judged with all before it, and a misfit raises."""

    def __init__(self, session: Session, arm: Arm) -> None:
        self._session, self._arm = session, arm
        camera = session.camera_on(arm)
        self._camera = camera if camera and camera.has_depth else None
        self._views: list[tuple[Array, Plane]] = []
        self.fit: ZeroFit | None = None

    def look_around(self) -> None:
        """Turns the wrist of the nearly folded arm, and leaves the arm pointing straight ahead."""
        session, arm = self._session, self._arm
        turns = "tilt, roll and turn its hand by up to 35 degrees, to show its camera the table"
        then = turns if self._camera else "hold its hand level"
        text = f"The {arm.name} arm will face straight ahead, and then {then}."
        session.may_move("look around", arm.name, text)
        self.look()
        for wrist in _WRIST_POSES if self._camera else _WRIST_POSES[-1:]:
            session.nudge(arm, np.append(_LIFTED, wrist))
            if wrist.any():
                self.look()
        self.note()
        if self.fit is None:
            why = "its camera finds no table in" if self._camera else "it carries no camera with"
            session.log.note("zeros", arm.name, "not checked", f"{why} depth")
            text = f"Is the {arm.name} hand about level, upright, and in line with its arm?"
            if not session.dialogue.confirms("level", arm.name, text):
                raise UnsafeError(f"nothing shows that the {arm.name} arm is as it reads")

    def look(self) -> None:
        """Adds a view from where the arm stands."""
        session, arm, camera = self._session, self._arm, self._camera
        if camera is None:
            return
        snapshot = session.rig.pictures()
        frame = session.robot.camera_frame(camera.name, snapshot.state)
        if table := find_table(snapshot.images[camera.name], camera, frame):
            self._views.append((snapshot.state[arm.span][:-1], table))
            self.fit = fit_zeros(arm, camera, self._views)
            if not self.fit.agrees:
                self.note()
                # With joint 2 or 3 wrong, folding could press the arm into itself.
                joints = {each.joint for each in self.fit.suspects}
                stranded = None if joints and joints.isdisjoint((1, 2)) else arm
                raise UnsafeError(f"the {arm.name} arm is not where its joints say", stranded)

    def look_at_base(self) -> None:
        """Checks joint 1 of the arm, which must be reaching out."""
        session, name = self._session, self._arm.name
        offset = base_offset(session.robot, self._arm, session.rig.pictures())
        if offset is None:
            session.log.note("base", name, "not checked", "no fixed camera makes it out in depth")
            return
        passed = abs(offset.angle) < offset.limit
        text = f"the fixed camera sees it {np.degrees(offset.angle):+.0f} degrees from its reading"
        session.log.note("base", name, judged(passed), text, offset.angle)
        if not passed:
            raise UnsafeError(f"the {name} arm is not where its joints say")

    def note(self) -> None:
        if (fit := self.fit) is None:
            return
        views = f"{len(self._views)} view{'s' if len(self._views) > 1 else ''} of the table"
        if fit.agrees:
            each = ", ".join(
                f"joint {o.joint + 1} {np.degrees(o.angle):+.1f} ({np.degrees(o.limit):.0f})"
                for o in fit.offsets
            )
            text, value = f"degrees off in {views}, with the least that would count: {each}", None
        elif fit.suspects:
            each = ", or ".join(
                f"joint {o.joint + 1} is {np.degrees(o.angle):+.0f} degrees" for o in fit.suspects
            )
            text, value = f"by {views}, {each} from its reading", fit.suspects[0].angle
        else:
            text, value = f"no one joint explains {views}, so check the camera's mount", None
        self._session.log.note("zeros", self._arm.name, judged(fit.agrees), text, value)
