"""A collection of demonstrations: set a scene, record a take, and keep, redo or discard it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from instructmove_ros.data.result import Result, StopReason
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.planning.execution.arrival import is_folded
from instructmove_ros.rig.closing import Closing
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.episode_client import EpisodeClient, judge_snapshots
from instructmove_ros.rig.monitor import TRACKER_TIMEOUT, RigMonitor
from instructmove_ros.rig.reasons import as_hint
from instructmove_ros.rig.scene_setup import low_arms
from instructmove_ros.rig.steps import Steps
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec
from teleop.collection_folder import CollectionFolder
from teleop.hints import raise_arms, resume_notice, start_hint, take_hint
from teleop.leaders.keyboard import keys_help
from teleop.leaders.scripted import TAKES
from teleop.take_ending import Ending, Review, interrupted
from teleop.take_history import TakeHistory

_SHORTEST_TAKE = 0.5  # Seconds. A pedal that bounces must not start a take and keep it.
_DOUBLE_CLICK = 1.0  # Seconds after a Restore in which no other is taken.
_SETTLE = NANOSECONDS // 3  # After a take ends, for its last snapshots to arrive.
_IDLE = ("between", "set", "finished")


class CollectionSession:
    """One collection; start at `run`. `act` is called between its steps, and acts at once."""

    def __init__(
        self,
        config: CollectionConfig,
        folder: CollectionFolder,
        monitor: RigMonitor,
        announce: Callable[[str, Result | None], None],
    ) -> None:
        """`announce` gets a line for the terminal, and the take if it has been kept."""
        self.config, self.monitor, self._folder = config, monitor, folder
        self.episodes = EpisodeClient(monitor)
        self.history = TakeHistory(folder, config.seed, announce)
        self.phase: Literal["between", "setting", "set", "recording", "saving", "finished"]
        self.phase = "between"
        self._spec: Spec | None = None
        self._start = self._end = 0
        self._ending = Ending("kept", move_on=True)
        self._restored = -math.inf
        self._full_disk: str | None = None
        self._notice = resume_notice(config, folder, self.history.next_seed)
        is_led = config.guided if config.expert_drives else config.leader != "scripted"
        self.closing = Closing(monitor, guided=is_led)
        monitor.watch_objects()

    def run(self) -> Steps[None]:
        while spec := (yield from self.set_scene()):
            while self.phase == "set":
                self.monitor.take_tracked()  # Or decoding them all would hold up the take's start.
                self.check_disk()
                yield
                self.follow_edits()
            if self.phase != "between":
                yield from self.record(spec)

    def set_scene(self) -> Steps[Spec | None]:
        """Has the next scene set. Returns None once the collection is complete."""
        self.phase = "between"
        while not (self.is_complete or self._can_set_scene()):
            yield
            self.follow_edits()
        if self.is_complete:
            self.phase = "finished"
            return None
        seed = self.history.next_seed
        take = self._folder.next_take(self.config.task_of(seed), seed)
        self._spec, self.phase = self.config.spec(seed, take, self.monitor.state), "setting"
        self.episodes.send_instruction(self._spec.instruction)
        yield from self.episodes.set_scene(self._spec)
        self.phase = "set"
        return self._spec

    def start(self, spec: Spec) -> None:
        self.phase, self._start = "recording", self.monitor.status.stamp
        self._notice = ""
        self.episodes.begin(spec, self._start)

    def end(self, ending: Ending, took: float = 0) -> None:
        """Ends the take that is being recorded, `took` seconds ago."""
        self._end = max(self.monitor.status.stamp - round(took * NANOSECONDS), self._start)
        self.phase, self._ending = "saving", ending

    def record(self, spec: Spec, review: Review | None = None) -> Steps[None]:
        """Watches a take that has started until it ends, then judges, saves and files it."""
        monitor, snapshots, lapses = self.monitor, list[Snapshot](), dict[str, None]()
        while self.phase == "recording":
            snapshots += monitor.take_tracked()
            if monitor.status.trouble:
                self.end(interrupted(monitor.status))
            elif self._seconds >= self.config.time_limit:
                self.end(Ending("time_limit", move_on=True, why="the time ran out"))
            elif lapse := self._not_ready():
                lapses[f"has a lapse: {lapse}"] = None
            yield
        deadline = monitor.now + TRACKER_TIMEOUT
        while not self._has_seen_the_end() and monitor.now <= deadline:
            yield
        snapshots = [each for each in snapshots + monitor.take_tracked() if each.stamp <= self._end]
        cut_short = self._ending.reason in ("fault", "stopped")
        verdict = judge_snapshots(
            spec, monitor.robot, snapshots, self._start, self._end, cut_short=cut_short
        )
        ending, verdict = review(self._ending, verdict) if review else (self._ending, verdict)
        if ending.reason == "time_limit" and (verdict.wrong_objects or not verdict.success):
            # Neither the judge nor the operator has said that it does what it was told.
            gives_up = self.config.leader == "scripted" and spec.take >= TAKES
            ending = replace(ending, reason="discarded", move_on=gives_up)
        result = Result.of(
            spec,
            verdict,
            policy=self.config.policy,
            backend=self.config.backend,
            duration_ns=self._end - self._start,
            stop_reason=ending.reason,
        )
        causes = [f"was cut short: {ending.why}"] if cut_short else []
        notes = {"problems": (*causes, *lapses), "tracking": self.config.tracking}
        result = yield from self.episodes.end(result.model_copy(update=notes))
        self.history.file(spec, result, move_on=ending.move_on, why=ending.why)
        self.phase = "between"

    def act(self, action: str, took: float = 0) -> str:
        """Answers a `collection/` service, or a gesture whose `took` seconds are left out."""
        self.closing.refuse_if_over()
        if action == "next":
            action = "keep" if self.phase == "recording" else "start"
        if action not in self._actions(took):
            raise InstructMoveError(self._refusal(action))
        if self.phase == "recording":
            reason: StopReason = "kept" if action == "keep" else "discarded"
            self.end(Ending(reason, move_on=action != "redo"), took)
            return "saving"
        if action == "start" and self._spec:
            self.start(self._spec)
            return "recording"
        if action == "restore":
            self._restored = self.monitor.now
            self.history.restore()
        else:
            self.history.discard_last(again=action == "redo")
        self._leave_outdated_scene()
        return self.history.last

    def skip(self, why: str) -> None:
        """Passes over the scene that has been set."""
        assert self._spec
        self.history.skip(self._spec, why)
        self.phase = "between"

    def follow_edits(self) -> None:
        """Takes in what the review page has discarded or restored. It waits for a take to end."""
        if self.phase in _IDLE and self.history.follow_edits():
            self._leave_outdated_scene()

    def _leave_outdated_scene(self) -> None:
        is_outdated = self.is_complete or (self._spec and self._spec.seed != self.history.next_seed)
        if self.phase == "set" and is_outdated:
            self.phase = "between"

    def _refusal(self, action: str) -> str:
        if self.phase == "recording" and action == "keep":
            return "the take is too short to keep"
        if self.phase == "recording":
            return "a take is being recorded; keep, redo or discard it first"
        if action == "start":
            why = "enough have been kept" if self.phase == "finished" else self.status().hint
            return f"no take can start now; {why}"
        if self.phase not in _IDLE:
            doing = (
                "the take is being saved" if self.phase == "saving" else "the scene is being set"
            )
            return f"{doing}; press again in a moment"
        if action == "restore" and self.history.discarded:
            return "a take has just been restored; press again to restore another"
        return {
            "keep": "no take is being recorded",
            "restore": "nothing has been discarded",
        }.get(action, "no take has just been kept; discard an earlier one on the review page")

    def status(self) -> PageStatus:
        state, hint = self._state()
        spec = None if self.phase in ("between", "finished") else self._spec
        fields: dict[str, object] = {
            "state": state,
            "hint": as_hint(hint),
            "notice": self._notice,
            "instruction": spec and spec.instruction,
            "objects": spec and [f"{item.color} {item.category}" for item in spec.objects],
            "seconds": round(self._seconds, 1) if self.phase == "recording" else 0,
            "kept": self.kept,
            "wanted": self.config.episodes,
            **self.history.page_fields(),
            "actions": self._actions(),
            "keys_help": keys_help(self.config.leader, self.monitor.robot),
            "gamepad": self.config.leader == "gamepad",
        }
        # The tracker finds each object by its place, so the operator has to be shown those.
        if self.config.tracking != "truth" and self._spec and (seen := self.monitor.tracked):
            objects = self._spec.objects if self.phase == "set" else ()
            places = places_of(objects, seen.objects, self.monitor.robot)
            fields |= {"places": places, "warnings": seen.warnings}
        return self.closing.shown_over(PageStatus.model_validate(fields))

    def _state(self) -> tuple[str, str]:
        """The page's state and hint."""
        if self.phase in ("between", "set") and (blocker := self.blocker):
            return "waiting", blocker
        if self.phase == "between":
            return "waiting", raise_arms(self.config, self.monitor)
        return {
            "setting": ("waiting", "setting the scene"),
            "set": ("ready", start_hint(self.config, self.monitor)),
            "recording": ("recording", take_hint(self.config)),
            "saving": ("saving", "saving the take"),
            "finished": ("waiting", "writing the report"),
        }[self.phase]

    @property
    def kept(self) -> int:
        return len(self._folder.results)

    @property
    def is_complete(self) -> bool:
        return self.kept >= self.config.episodes

    @property
    def blocker(self) -> str | None:
        """What keeps a take from starting."""
        return self.monitor.status.trouble or self._not_ready() or self._full_disk

    def check_disk(self) -> None:
        """Call it only while waiting for a take, since the disk may be slow."""
        self._full_disk = self.monitor.full_disk()

    def _not_ready(self) -> str | None:
        monitor = self.monitor
        if not (self.config.expert_drives or self.config.shared_bus):
            coupling = monitor.health.get("teleop")
            if not (coupling and coupling.values.get("engaged") == "True"):
                return coupling.summary if coupling else "waiting for teleoperation to start"
        return monitor.status.not_ready or monitor.recorder_lag

    def _can_set_scene(self) -> bool:
        monitor = self.monitor
        self.check_disk()
        if monitor.backend.simulates_objects:
            # The expert leaves its folded start only once it has a scene to plan in.
            low, state = low_arms(monitor.robot, monitor.state), monitor.state
            waived = self.config.expert_drives and all(is_folded(a, state[a.span]) for a in low)
            return not self.blocker and (waived or not low)
        return monitor.status.snapshot is not None

    def _has_seen_the_end(self) -> bool:
        seen = self.monitor.tracked
        is_behind = seen is not None and seen.stamp < self._end
        return self.monitor.status.stamp > self._end + _SETTLE and not is_behind

    @property
    def _seconds(self) -> float:
        return (self.monitor.status.stamp - self._start) / NANOSECONDS

    def _actions(self, took: float = 0) -> tuple[str, ...]:
        if self.phase == "recording":
            may_keep = self._seconds - took >= _SHORTEST_TAKE
            return ("keep", "redo", "discard") if may_keep else ("redo", "discard")
        possible = {
            "start": self.phase == "set" and not self.blocker,
            "redo": self.history.last_kept,
            "discard": self.history.last_kept,
            "restore": self.history.discarded and self.monitor.now > self._restored + _DOUBLE_CLICK,
        }
        return tuple(a for a in possible if possible[a] and self.phase in _IDLE)
