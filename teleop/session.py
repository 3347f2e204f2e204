"""The collection workflow: set a scene, record a take, and keep, redo or discard it."""

from dataclasses import dataclass
from typing import Literal, Protocol

from instructmove_ros.data.result import Result, StopReason
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.geometry import Array
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.readiness import has_low_hand
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.occlusion import MAX_BLIND_TIME
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.judge.world_state import WorldState, moment_of
from instructmove_ros.tasks.spec import Spec
from teleop.collection_folder import CollectionFolder
from teleop.leaders.scripted import TAKES

_SHORTEST_TAKE = 0.5  # Seconds. A pedal that bounces must not start a take and keep it.
_SETTLE = NANOSECONDS // 3  # After a take ends, for its last snapshots to arrive.
_JUDGE_TIMEOUT = 3.0  # Seconds for a tracker that is later than that.
_SAVE_TIMEOUT = 120.0
_SCENE_TIMEOUT = 60.0

_Phase = Literal["clearing", "setting", "set", "recording", "ending", "saving", "finished"]


class Outlet(Protocol):
    def set_scene(self, spec: Spec) -> None: ...

    def begin(self, name: str, stamp: int) -> None: ...

    def conclude(self, result: Result) -> None: ...

    def announce(self, text: str, kept: Result | None) -> None: ...


@dataclass(frozen=True, eq=False)
class Rig:
    """What is known of the rig now."""

    stamp: int
    state: Array
    fault: str | None
    """Ends a take."""
    not_ready: str | None
    """Keeps one from starting."""


class CollectionSession:
    def __init__(
        self, collection: CollectionConfig, shelf: CollectionFolder, robot: Robot, outlet: Outlet
    ) -> None:
        self._collection, self._shelf, self._robot, self._outlet = collection, shelf, robot, outlet
        self._seed = max((r.seed + 1 for r in shelf.results.values()), default=collection.seed)
        self._phase: _Phase = "clearing"
        self._rig = Rig(0, robot.home, None, "waiting for the arms")
        self._spec: Spec | None = None
        self._lapses: dict[str, None] = {}
        self._moments: list[WorldState] = []
        self._seen: Snapshot | None = None
        self._start = self._end = 0
        self._now = self._deadline = 0.0
        self._reason: StopReason = "kept"
        self._move_on = True
        self._last_kept = self._last = self._why = ""
        self._problems: tuple[str, ...] = ()
        self._discarded = len(shelf.discarded())

    @property
    def finished(self) -> bool:
        return self._phase == "finished"

    def update(self, rig: Rig, now: float) -> None:
        self._rig, self._now = rig, now
        if self._phase == "recording" and rig.not_ready:
            self._lapses[f"has a lapse: {rig.not_ready}"] = None
        if self._phase == "clearing":
            self._prepare()
        elif self._phase == "recording" and rig.fault:
            self._finish("fault", move_on=False, why=f" after a fault ({rig.fault})")
        elif self._phase == "recording" and self._seconds >= self._collection.time_limit:
            self._finish("time_limit", move_on=True, why=" at the time limit")
        elif self._phase == "ending" and (self._has_seen_the_end() or now > self._deadline):
            self._conclude()
        elif self._phase in ("setting", "saving") and now > self._deadline:
            late = "the scene was not set" if self._phase == "setting" else "the take was not saved"
            raise InstructMoveError(f"{late} in time; launch again to resume")

    def observe(self, snapshot: Snapshot) -> None:
        self._seen = snapshot
        if self._phase in ("recording", "ending") and snapshot.stamp >= self._start:
            self._moments.append(moment_of(self._robot, snapshot, self._start))

    def scene_is_set(self, name: str) -> None:
        if self._phase == "setting" and self._spec and name == self._spec.name:
            self._phase, self._seen = "set", None

    def saved(self, result: Result) -> None:
        if self._phase != "saving" or self._spec is None or result.name != self._spec.name:
            return
        kept = result.episode is not None and self._shelf.file(result)
        self._last_kept = result.name if kept else ""
        self._seed += self._move_on and (kept or result.stop_reason == "discarded")
        self._phase, self._problems = "clearing", result.problems
        outcome = "kept" if kept else "discarded" if result.episode else "lost"
        self._why = " as damaged" if result.damaged and self._reason == "kept" else self._why
        unmet = next((stage for stage, met in result.strict.items() if met is False), None)
        judged = f"; the judge saw no {unmet}" if kept and unmet else ""
        if kept and result.wrong_objects and result.tracking == "truth":
            judged = "; a wrong object was taken, so export leaves it out"
        self._announce(
            f"{result.name} {outcome}{self._why}, {result.duration:.1f} s{judged}",
            result if kept else None,
        )

    def act(self, action: str, took: float = 0) -> str:
        """`took` is how long the gesture lasted, which is left out of the take."""
        if action == "next":
            action = "keep" if self._phase == "recording" else "start"
        if action not in self._actions(took):
            raise InstructMoveError(f"cannot {action} now: {self.status().hint}")
        if self._phase == "recording":
            self._finish(
                "kept" if action == "keep" else "discarded", move_on=action != "redo", took=took
            )
            return "saving"
        if action == "start" and self._spec:
            self._phase, self._start, self._moments = "recording", self._rig.stamp, []
            self._lapses = {}
            self._outlet.begin(self._spec.name, self._start)
            return "recording"
        if action == "restore":
            result = self._shelf.restore()
            self._announce(f"{result.name} restored", result)
            if result.seed == self._seed:
                self._skip()
        else:
            self._take_back(again=action == "redo")
        if self._is_complete():
            self._phase = "clearing"
        return self._last

    def status(self) -> PageStatus:
        obstacle = self._rig.fault or self._rig.not_ready
        state, hint = {
            "clearing": ("waiting", obstacle or "raise both hands to set the next scene"),
            "setting": ("waiting", "setting the scene"),
            "set": ("waiting", obstacle)
            if obstacle
            else ("ready", "start when the scene is ready"),
            "recording": ("recording", "keep, redo or discard"),
            "ending": ("saving", "saving"),
            "saving": ("saving", "saving"),
            "finished": ("finished", "all done"),
        }[self._phase]
        spec = None if self._phase in ("clearing", "finished") else self._spec
        fields = {
            "state": state,
            "hint": hint,
            "instruction": spec and spec.instruction,
            "objects": spec and [f"{item.color} {item.category}" for item in spec.objects],
            "seconds": round(self._seconds, 1) if self._phase == "recording" else 0,
            "kept": len(self._shelf.results),
            "wanted": self._collection.episodes,
            "discarded": self._discarded,
            "last": self._last,
            "problems": self._problems,
            "actions": self._actions(),
        }
        return PageStatus.model_validate(fields | self._tracked_scene())

    def _tracked_scene(self) -> dict[str, object]:
        """The tracker finds each object by its place, so the operator has to be shown those."""
        if self._collection.tracking == "truth" or not (self._spec and self._seen):
            return {}
        placing = self._spec.objects if self._phase == "set" else ()
        return {"places": places_of(placing, self._seen.objects), "warnings": self._seen.warnings}

    def _has_seen_the_end(self) -> bool:
        behind = self._seen is not None and self._seen.stamp < self._end
        return self._rig.stamp > self._end + _SETTLE and not behind

    @property
    def _seconds(self) -> float:
        return (self._rig.stamp - self._start) / NANOSECONDS

    def _actions(self, took: float = 0) -> tuple[str, ...]:
        if self._phase == "recording":
            return ("keep", "redo", "discard")[self._seconds - took < _SHORTEST_TAKE :]
        if self._phase not in ("clearing", "set"):
            return ()
        ready = self._phase == "set" and not (self._rig.fault or self._rig.not_ready)
        return (
            ("start",) * ready
            + ("redo", "discard") * bool(self._last_kept)
            + ("restore",) * bool(self._discarded)
        )

    def _is_complete(self) -> bool:
        return len(self._shelf.results) >= self._collection.episodes

    def _prepare(self) -> None:
        if self._is_complete():
            self._phase = "finished"
            return
        rig, simulated = self._rig, self._collection.backend != "real"
        if simulated and (has_low_hand(self._robot, rig.state) or rig.fault or rig.not_ready):
            return
        take = self._shelf.next_take(self._collection.task_of(self._seed), self._seed)
        self._spec = self._collection.spec(self._seed, take, rig.state)
        self._phase, self._deadline = "setting", self._now + _SCENE_TIMEOUT
        self._outlet.set_scene(self._spec)

    def _finish(self, reason: StopReason, *, move_on: bool, why: str = "", took: float = 0) -> None:
        self._end = max(self._rig.stamp - round(took * NANOSECONDS), self._start)
        self._reason, self._move_on, self._why = reason, move_on, why
        self._phase, self._deadline = "ending", self._now + _JUDGE_TIMEOUT

    def _judge(self, spec: Spec) -> Verdict:
        duration = (self._end - self._start) / NANOSECONDS
        moments = [moment for moment in self._moments if moment.time <= duration]
        unseen = duration - (moments[-1].time if moments else 0)
        return judge(spec, moments, cut_short=self._reason == "fault" or unseen > MAX_BLIND_TIME)

    def _conclude(self) -> None:
        if self._spec is None:
            return
        collection, verdict = self._collection, self._judge(self._spec)
        if self._reason == "time_limit" and (verdict.wrong_objects or not verdict.success):
            # Neither the judge nor the operator has said that it does what it was told.
            self._reason = "discarded"
            self._move_on = collection.leader == "scripted" and self._spec.take >= TAKES
        result = Result.of(
            self._spec,
            verdict,
            policy=collection.policy,
            backend=collection.backend,
            duration_ns=self._end - self._start,
            stop_reason=self._reason,
        )
        self._phase, self._deadline = "saving", self._now + _SAVE_TIMEOUT
        notes = {"problems": tuple(self._lapses), "tracking": collection.tracking}
        self._outlet.conclude(result.recorded().model_copy(update=notes))

    def _skip(self) -> None:
        self._seed, self._phase = self._seed + 1, "clearing"

    def _take_back(self, *, again: bool) -> None:
        """Discard the take that was just kept."""
        name, self._last_kept = self._last_kept, ""
        seed = self._shelf.results[name].seed
        self._shelf.discard(name)  # First, since its file may have been moved away to make room.
        if again:
            self._seed, self._phase = seed, "clearing"
        self._announce(f"{name} discarded", None)

    def _announce(self, text: str, kept: Result | None) -> None:
        self._last, self._discarded = text, len(self._shelf.discarded())
        self._outlet.announce(text, kept)
