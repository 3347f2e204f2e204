"""How the expert moves the arms in a collection, and how it takes them home between takes."""

from collections.abc import Callable, Iterator

from instructmove_ros.config import Config
from instructmove_ros.geometry import Array
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.policies.scripted.agents import make_expert
from instructmove_ros.policies.scripted.belief import hazards, is_tracking
from instructmove_ros.policies.scripted.expert import NoPlanError
from instructmove_ros.policies.scripted.tracked_expert import GENTLE_PACE, TrackedExpert
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.homing_dialogue import GOING_HOME, HomingDialogue
from instructmove_ros.rig.prompts import OperatorPrompts
from instructmove_ros.rig.steps import Steps
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Spec
from teleop.leaders.scripted import LAG, TAKES
from teleop.session import CollectionSession


class ExpertHoming(HomingDialogue):
    """The homing dialogue in which the expert moves the arms.

    It puts back what it holds. If it was interrupted, the operator takes that first.
    """

    releases_first = True

    def __init__(
        self, collection: CollectionSession, prompts: OperatorPrompts, config: Config
    ) -> None:
        super().__init__(collection.monitor, CommandMux(collection.monitor), prompts)
        self._collection, self._limits = collection, config.limits
        self._planner = load_planner(config.planner, self.monitor.robot)

    def new_expert(self, spec: Spec, *, for_take: bool) -> TrackedExpert:
        """Makes the expert of a scene, which `drive` and `go_home` then use."""
        robot, attempt = self.monitor.robot, (spec.take - 1) % TAKES
        self._expert = expert = make_expert(
            TrackedExpert, spec, self._view(), robot, self._limits, attempt, self._planner
        )
        expert.lag, expert.pace = LAG, GENTLE_PACE
        # While the tracker follows a take, it takes no warning back.
        self._spec, self._warnings_stick = spec, for_take
        return expert

    def drive(
        self, actions: Iterator[Array], wanted: Callable[[], bool] = lambda: True
    ) -> Steps[str]:
        """Sends the expert's actions, and returns what cut them short. The arms then hold."""
        commands = self.commands
        self._expert.action[:] = commands.hold_pose()
        commands.give("policy")
        while wanted() and not self.blocker() and not self.prompts.take():
            if commands.is_due:
                self._expert.update(self._view())
                try:
                    commands.send("policy", next(actions))
                except StopIteration:
                    return ""
                except NoPlanError:
                    commands.release()
                    raise
            yield
        commands.release()
        return self.blocker() or "you stopped it"

    def blocker(self) -> str | None:
        return self.monitor.status.trouble

    def go_home(self) -> Steps[str]:
        self.prompts.show("moving", GOING_HOME, "cancel")
        try:
            return (yield from self.drive(self._expert.withdraw()))
        except NoPlanError as error:
            return str(error)

    def sees_hazard(self) -> bool:
        return bool(self.monitor.tracked and hazards(self.monitor.tracked.warnings))

    def show_hazard(self) -> bool:
        if self.sees_hazard() and (seen := self.monitor.tracked):
            if self._warnings_stick and self._collection.phase == "between":
                self._warnings_stick = False
                self._collection.episodes.request_scene(self._spec)  # The tracker looks afresh.
            hint = "take away whatever is not in its place, and then your hands"
            places = places_of(self._spec.objects, seen.objects, self.monitor.robot)
            self.prompts.show("placing", hint, places=places)
            return True
        if not is_tracking(self._view(), self.monitor.robot):
            self.prompts.show("waiting", "waiting for the tracker")
            return True
        return False

    def _view(self) -> Snapshot:
        monitor, state = self.monitor, self.monitor.state
        return Snapshot(monitor.status.stamp, state.copy(), state * 0, {}, tracked=monitor.tracked)
