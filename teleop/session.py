"""A collection of demonstrations: set a scene, record a take, and keep, redo or discard it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from instructmove_ros.data.result import Result, StopReason
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.episode_client import EpisodeClient, judge_snapshots
from instructmove_ros.rig.monitor import TRACKER_TIMEOUT, RigMonitor
from instructmove_ros.rig.scene_setup import has_low_hand
from instructmove_ros.rig.steps import Steps
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Spec
from teleop.collection_folder import CollectionFolder
from teleop.leaders import keyboard
from teleop.leaders.scripted import TAKES

_SHORTEST_TAKE = 0.5  # Seconds. A pedal that bounces must not start a take and keep it.
_SETTLE = NANOSECONDS // 3  # After a take ends, for its last snapshots to arrive.


@dataclass(frozen=True)
class Ending:
    """How a take ends."""

    reason: StopReason
    move_on: bool
    """Whether the next take is of the next scene."""
    why: str = ""
    """What the announcement adds, with a space before it."""


Review = Callable[[Ending, Verdict], tuple[Ending, Verdict]]
"""Has the last say on a take, once it has been judged."""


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
        self.config, self.monitor, self._folder, self._announce = config, monitor, folder, announce
        self.episodes = EpisodeClient(monitor)
        self._seed = max((r.seed + 1 for r in folder.results.values()), default=config.seed)
        self.phase: Literal["between", "setting", "set", "recording", "saving", "finished"]
        self.phase = "between"
        self._spec: Spec | None = None
        self._start = self._end = 0
        self._ending = Ending("kept", move_on=True)
        self._last_kept = self._last = ""
        self._problems: tuple[str, ...] = ()
        self._discarded = len(folder.discarded())
        monitor.watch_objects()

    def run(self) -> Steps[None]:
        while spec := (yield from self.set_scene()):
            while self.phase == "set":
                self.monitor.take_tracked()  # Or decoding them all would hold up the take's start.
                yield
            if self.phase != "between":
                yield from self.record(spec)

    def set_scene(self) -> Steps[Spec | None]:
        """Has the next scene set. Returns None once the collection is complete."""
        self.phase = "between"
        while not (self.is_complete or self._can_set_scene()):
            yield
        if self.is_complete:
            self.phase = "finished"
            return None
        take = self._folder.next_take(self.config.task_of(self._seed), self._seed)
        self._spec, self.phase = self.config.spec(self._seed, take, self.monitor.state), "setting"
        self.episodes.send_instruction(self._spec.instruction)
        yield from self.episodes.set_scene(self._spec)
        self.phase = "set"
        return self._spec

    def start(self, spec: Spec) -> None:
        self.phase, self._start = "recording", self.monitor.status.stamp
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
            if trouble := monitor.status.trouble:
                self.end(Ending("fault", move_on=False, why=f" after a fault ({trouble})"))
            elif self._seconds >= self.config.time_limit:
                self.end(Ending("time_limit", move_on=True, why=" at the time limit"))
            if lapse := self._not_ready():
                lapses[f"has a lapse: {lapse}"] = None
            yield
        deadline = monitor.now + TRACKER_TIMEOUT
        while not self._has_seen_the_end() and monitor.now <= deadline:
            yield
        snapshots = [each for each in snapshots + monitor.take_tracked() if each.stamp <= self._end]
        cut_short = self._ending.reason == "fault"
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
        notes = {"problems": tuple(lapses), "tracking": self.config.tracking}
        self._file((yield from self.episodes.end(result.model_copy(update=notes))), ending)

    def _file(self, result: Result, ending: Ending) -> None:
        kept = result.episode is not None and self._folder.file(result)
        self._last_kept = result.name if kept else ""
        if ending.move_on and (kept or result.stop_reason == "discarded"):
            self._seed += 1
        self.phase, self._problems = "between", result.problems
        outcome = "kept" if kept else "discarded" if result.episode else "lost"
        why = " as damaged" if result.damaged and ending.reason == "kept" else ending.why
        unmet = next((stage for stage, met in result.strict.items() if met is False), None)
        judged = f"; the judge saw no {unmet}" if kept and unmet else ""
        if kept and result.wrong_objects and result.tracking == "truth":
            judged = "; a wrong object was taken, so export leaves it out"
        text = f"{result.name} {outcome}{why}, {result.duration:.1f} s{judged}"
        self.announce(text, result if kept else None)

    def act(self, action: str, took: float = 0) -> str:
        """Answers a `collection/` service, or a gesture whose `took` seconds are left out."""
        if action == "next":
            action = "keep" if self.phase == "recording" else "start"
        if action not in self._actions(took):
            raise InstructMoveError(f"cannot {action} now: {self.status().hint}")
        if self.phase == "recording":
            reason: StopReason = "kept" if action == "keep" else "discarded"
            self.end(Ending(reason, move_on=action != "redo"), took)
            return "saving"
        if action == "start" and self._spec:
            self.start(self._spec)
            return "recording"
        if action == "restore":
            result = self._folder.restore()
            self.announce(f"{result.name} restored", result)
            if result.seed == self._seed:
                self.skip()
        else:
            self._discard_last(again=action == "redo")
        if self.is_complete:
            self.phase = "between"
        return self._last

    def skip(self) -> None:
        self._seed, self.phase = self._seed + 1, "between"

    def _discard_last(self, *, again: bool) -> None:
        name, self._last_kept = self._last_kept, ""
        seed = self._folder.results[name].seed
        self._folder.discard(name)  # First, since its file may have been moved away to make room.
        if again:
            self._seed, self.phase = seed, "between"
        self.announce(f"{name} discarded", None)

    def announce(self, text: str, kept: Result | None) -> None:
        self._last, self._discarded = text, len(self._folder.discarded())
        self._announce(text, kept)

    def status(self) -> PageStatus:
        blocker = self.blocker
        state, hint = {
            "between": ("waiting", blocker or "raise both hands to set the next scene"),
            "setting": ("waiting", "setting the scene"),
            "set": ("waiting", blocker) if blocker else ("ready", "start when the scene is ready"),
            "recording": ("recording", "keep, redo or discard"),
            "saving": ("saving", "saving"),
            "finished": ("finished", "all done"),
        }[self.phase]
        spec = None if self.phase in ("between", "finished") else self._spec
        fields: dict[str, object] = {
            "state": state,
            "hint": hint,
            "instruction": spec and spec.instruction,
            "objects": spec and [f"{item.color} {item.category}" for item in spec.objects],
            "seconds": round(self._seconds, 1) if self.phase == "recording" else 0,
            "kept": self.kept,
            "wanted": self.config.episodes,
            "discarded": self._discarded,
            "last": self._last,
            "problems": self._problems,
            "actions": self._actions(),
            "keys_help": keyboard.HELP if self.config.leader == "keyboard" else "",
        }
        # The tracker finds each object by its place, so the operator has to be shown those.
        if self.config.tracking != "truth" and self._spec and (seen := self.monitor.tracked):
            objects = self._spec.objects if self.phase == "set" else ()
            fields |= {"places": places_of(objects, seen.objects), "warnings": seen.warnings}
        return PageStatus.model_validate(fields)

    @property
    def kept(self) -> int:
        return len(self._folder.results)

    @property
    def is_complete(self) -> bool:
        return self.kept >= self.config.episodes

    @property
    def blocker(self) -> str | None:
        """What keeps a take from starting."""
        return self.monitor.status.trouble or self._not_ready()

    def _not_ready(self) -> str | None:
        monitor = self.monitor
        if not (self.config.expert_drives or self.config.shared_bus):
            coupling = monitor.board.entries(monitor.now).get("teleop")
            if not (coupling and coupling.values.get("engaged") == "True"):
                return coupling.summary if coupling else "waiting for teleoperation to start"
        return monitor.status.not_ready or monitor.cannot_record()

    def _can_set_scene(self) -> bool:
        monitor = self.monitor
        if monitor.backend.simulates_objects:
            return not (self.blocker or has_low_hand(monitor.robot, monitor.state))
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
            "redo": self._last_kept,
            "discard": self._last_kept,
            "restore": self._discarded,
        }
        return tuple(a for a in possible if possible[a] and self.phase in ("between", "set"))
