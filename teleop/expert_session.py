"""A collection in which the expert commands the arms, from what the tracker reports.

A person reaches in between takes, so the arms leave their place only on that person's word.
"""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import chain
from typing import Protocol

import numpy as np

from instructmove_ros.config import Config
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.evaluation.live.prompts import OPERATOR_TIMEOUT, Desk, unanswered
from instructmove_ros.geometry import Array
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.policies.scripted.agents import LINGER, SCRIPTS, expert_for
from instructmove_ros.policies.scripted.belief import hazards, is_watching
from instructmove_ros.policies.scripted.expert import NoPlanError
from instructmove_ros.policies.scripted.tracked_expert import GENTLE_PACE, TrackedExpert
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.console.status import EXPERT_ACTIONS, Control, PageStatus
from instructmove_ros.rig.operator_control import Opener
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Spec
from teleop.collection_folder import CollectionFolder
from teleop.leaders.scripted import LAG, TAKES
from teleop.scene_setup import LayingOut
from teleop.session import CollectionSession, Outlet, Rig

_AT_HOME = 0.05  # Radians.
_PEDAL = ("cancel", "go_on", "release", "start")
_CALM = 1.5  # Seconds without a press, before a pedal that has stopped the arms may move them.
_BARREN = 600.0  # Seconds without an operator in which a take must be kept.


class Arms(Outlet, Protocol):
    def command(self, stamp: int, action: Array) -> None: ...


class ExpertSession(CollectionSession):
    """Each `update` is one control period. Unguided, it gives itself the operator's word."""

    def __init__(
        self,
        collection: CollectionConfig,
        shelf: CollectionFolder,
        robot: Robot,
        outlet: Arms,
        config: Config,
    ) -> None:
        super().__init__(collection, shelf, robot, outlet)
        self.command = outlet.command
        self._limits, self._planner = config.limits, load_planner(config.planner, robot)
        self._desk, self._opener = Desk(guided=collection.guided), Opener(robot)
        self._helm = CommandMux(robot, self, dry_run=False)
        self._laying: LayingOut | None = None
        self._noted: tuple[str, ...] = ()
        self._attended: float | None = None
        self._away = False
        """Whether the arms have yet to come home, so that the scene must stay."""
        self._following = False
        """Whether the tracker is following a take, and so takes no warning back."""
        self._to_be_judged = False
        self._alarmed_until = -math.inf
        self._steps = self._run()

    def hand_over(self, stamp: int, control: Control) -> None:
        """Nothing else commands the arms."""

    def update(self, rig: Rig, now: float) -> None:
        super().update(rig, now)
        if rig.fault:
            self._helm.interrupt(rig.stamp)
        if not self.finished:
            next(self._steps)
        self._check_patience(now)

    def observe(self, snapshot: Snapshot) -> None:
        super().observe(snapshot)
        if self._laying:
            self._laying.see(snapshot, self._now)

    def act(self, action: str, took: float = 0) -> str:
        self._attended = None
        if action == "next" and self._now < self._alarmed_until:
            action = "cancel"
        elif action == "next":
            action = next((a for a in _PEDAL if a in self.status().actions), "start")
        if action == "cancel":
            self._alarmed_until = self._now + _CALM
        if action in (*EXPERT_ACTIONS, "start"):
            return self._desk.press(action)
        return super().act(action, took)

    def status(self) -> PageStatus:
        status, shown = super().status(), self._desk.status(self._now)
        if self.finished:
            return status
        actions = (*shown.actions, *(action for action in status.actions if action != "start"))
        own = shown.model_dump(include={"state", "hint", "countdown"})
        own["hands"] = shown.state in ("placing", "holding")
        return status.model_copy(
            update=own | {"actions": actions, "places": shown.places or status.places}
        )

    def _run(self) -> Iterator[None]:
        while True:
            while self._phase != "set" or self._seen is None or self._spec is None:
                hint = "waiting for the tracker" if self._phase == "set" else super().status().hint
                self._desk.show("waiting", hint)
                yield
            spec, self._following = self._spec, False
            if not self._at_rest():
                self._away = True
                yield from self._bring_home(spec, self._expert(spec), cleared=False)
                self._phase = "clearing"  # Since a spec says where the arms start.
            elif (yield from self._lay_out(spec)):
                self._away = True
                yield from self._demonstrate(spec)
                yield from self._last_word()
            self._away = False

    def _lay_out(self, spec: Spec) -> Generator[None, None, bool]:
        """Returns whether the take is to start: not if the arms or the scene have changed."""
        laying = self._laying = LayingOut(spec, self._desk, self._rig.stamp)
        while not laying.due and self._phase == "set" and self._at_rest():
            if laying.step(self._rig, self._now) == "skip":
                self._announce("; ".join((f"{spec.name} skipped", *laying.placing.faults)), None)
                self._skip()
            if not laying.due:
                yield
        self._laying, self._noted = None, laying.placing.noted
        return laying.due and self._phase == "set" and self._at_rest()

    def _demonstrate(self, spec: Spec) -> Iterator[None]:
        assert spec.goal
        expert, self._following, self._to_be_judged = self._expert(spec), True, False
        super().act("start")
        self._desk.show(
            "recording", "keep clear: the expert is at work; any key stops it", "cancel"
        )
        actions = chain(SCRIPTS["expert"](expert, spec, spec.goal), expert.wait(LINGER))
        try:
            cause = yield from self._drive(expert, actions, lambda: self._phase == "recording")
            cleared = not cause
        except NoPlanError as error:
            cause = str(error)
            cleared = expert.is_watched and not (expert.is_held_back or self._hazards())
        if self._phase == "recording" and cause:
            last_try = cleared and spec.take >= TAKES
            self._finish("discarded", move_on=last_try, why=f" ({cause})")
        elif self._phase == "recording":
            self._to_be_judged = True
            self._finish("kept", move_on=True)
        yield from self._bring_home(spec, expert, cleared=cleared)

    def _judge(self, spec: Spec) -> Verdict:
        """A take is kept if the cameras saw it succeed, or if the operator says so."""
        verdict = super()._judge(spec)
        if self._to_be_judged and (warnings := hazards(verdict.warnings)):
            # The expert heeds them only while it moves, and they come late.
            self._reason, self._move_on, self._why = "discarded", False, f" ({warnings[0]})"
        elif self._reason == "time_limit" or (self._to_be_judged and not verdict.success):
            self._reason, self._move_on = "discarded", spec.take >= TAKES
            unmet = next((stage for stage, met in verdict.strict.items() if not met), "success")
            self._why = self._why or f" (the judge saw no {unmet})"
        return verdict.model_copy(update={"warnings": (*self._noted, *verdict.warnings)})

    def _bring_home(self, spec: Spec, expert: TrackedExpert, *, cleared: bool) -> Iterator[None]:
        """`cleared` says that nothing has happened since the operator last said to go."""
        problem = ""
        while not self._at_rest():
            word = "go_on" if cleared else self._ask(spec, problem)
            cleared = False
            if word == "release":
                self._desk.show("moving", self._opener.hint)
                yield from self._drive(expert, self._opening(expert.action))
            elif word == "go_on":
                self._desk.show("moving", "keep clear: the arms are going home", "cancel")
                try:
                    problem = yield from self._drive(expert, expert.withdraw())
                except NoPlanError as error:
                    problem = str(error)
            yield

    def _ask(self, spec: Spec, problem: str) -> str | None:
        """Shows what the way home is waiting for. Returns the operator's word, once it is given."""
        desk, why, action = self._desk, f"{problem}; " if problem else "", None
        self._helm.interrupt(self._rig.stamp)  # A trajectory may move them, and is no fault.
        if self._rig.fault:
            desk.show("waiting", self._rig.fault)
        elif hint := self._opener.precaution(self._rig.state):
            desk.show("holding", why + hint, action := "release")
        elif self._hazards() and self._seen:
            if self._following and self._phase == "clearing":
                self._following = False
                self._outlet.set_scene(spec)  # So that the tracker looks afresh.
            hint = "take away whatever is not in its place, and then your hands"
            desk.show("placing", hint, places=places_of(spec.objects, self._seen.objects))
        elif not is_watching(self._view()):
            desk.show("waiting", "waiting for the tracker")
        else:
            hint = f"{why}keep clear of the arms, and go on to send them home"
            desk.show("ready", hint, action := "go_on")
        return desk.take() if self._collection.guided else action

    def _last_word(self) -> Iterator[None]:
        """The take that completes the collection can be overruled like any other."""
        while self._phase != "clearing":
            self._desk.show("saving", "saving")
            yield
        while self._collection.guided and self._is_complete() and not self._desk.take():
            self._desk.show("review", "that was the last take; go on to finish", "go_on")
            yield

    def _drive(
        self,
        expert: TrackedExpert,
        actions: Iterator[Array],
        wanted: Callable[[], bool] = lambda: True,
    ) -> Generator[None, None, str]:
        """Returns what cut it short, if anything did. However it ends, the arms hold."""
        helm, stepped = self._helm, 0
        expert.action[:] = helm.pose(self._rig.state)
        helm.give("policy", self._rig.stamp)
        while wanted() and not self._rig.fault and not self._desk.take():
            if self._rig.stamp != stepped:
                stepped = self._rig.stamp
                expert.see(self._view())
                try:
                    action = next(actions)
                except StopIteration:
                    return ""
                except NoPlanError:
                    helm.release(stepped, self._rig.state)
                    raise
                helm.send("policy", stepped, action)
            yield
        helm.release(self._rig.stamp, self._rig.state)
        return self._rig.fault or "you stopped it"

    def _opening(self, pose: Array) -> Iterator[Array]:
        self._opener.take(pose)
        yield self._opener.command(self._rig.state, self._now)
        while not self._opener.done:
            yield self._opener.command(self._rig.state, self._now)

    def _expert(self, spec: Spec) -> TrackedExpert:
        attempt = (spec.take - 1) % TAKES
        expert = expert_for(
            TrackedExpert, spec, self._view(), self._robot, self._limits, attempt, self._planner
        )
        expert.lag, expert.pace = LAG, GENTLE_PACE
        return expert

    def _view(self) -> Snapshot:
        rig = self._rig
        return Snapshot(rig.stamp, rig.state.copy(), rig.state * 0, {}, sighting=self._seen)

    def _hazards(self) -> list[str]:
        return hazards(self._seen.warnings) if self._seen else []

    def _at_rest(self) -> bool:
        state = self._rig.state
        return self._opener.are_open(state) and np.abs(state - self._robot.home).max() < _AT_HOME

    def _prepare(self) -> None:
        if not self._away:
            super()._prepare()

    def _announce(self, text: str, kept: Result | None) -> None:
        super()._announce(text, kept)
        self._attended = None if kept else self._attended

    def _check_patience(self, now: float) -> None:
        self._attended = now if self._attended is None else self._attended
        if self._collection.guided and now > self._attended + OPERATOR_TIMEOUT:
            raise InstructMoveError(unanswered())
        if not self._collection.guided and now > self._attended + _BARREN:
            raise InstructMoveError(
                f"no take has been kept for {_BARREN / 60:g} minutes; "
                "watch the operator page under guided:=true"
            )
