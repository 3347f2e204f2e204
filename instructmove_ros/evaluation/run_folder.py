"""A run's folder: which trials remain, and recovery after a crash."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from instructmove_ros.backends import Backend
from instructmove_ros.config import Config
from instructmove_ros.config.comparing import changed_keys
from instructmove_ros.data.legacy_lenses import with_legacy_lenses
from instructmove_ros.data.play_dates import day_written, note_day
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.data.recording.recovery import has_recording, recover_result, rename_damaged
from instructmove_ros.data.result import Override, Result
from instructmove_ros.data.results_folder import CODE, PENDING, ResultsFolder, read_settings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation import batch_outputs
from instructmove_ros.evaluation.pending_review import pending_review
from instructmove_ros.evaluation.plan.design import MAY_CHANGE
from instructmove_ros.evaluation.run import Assignment, Run
from instructmove_ros.evaluation.stored_settings import stored_setting, with_stored_motion
from instructmove_ros.evaluation.void_trials import forget_voids, note_void, with_voids
from instructmove_ros.objects.library import open_library
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.utils.files import write_atomic
from instructmove_ros.utils.parallel.shards import ShardStore
from instructmove_ros.utils.parallel.staging import clear_scratch_dirs

_INTERRUPTED = Override(outcome="void", reason="The run ended in the middle of this trial.")


class RunFolder(ResultsFolder):
    """A run's results on disk. Opening it gathers shards and recovers what a crash left."""

    def __init__(self, out: Path, run: Run) -> None:
        run = _with_stored_scenes(run, run.folder_in(out))
        run = with_stored_motion(run, run.folder_in(out))
        run.require_room(run.tasks)
        run.check_scripts()
        self.run = run
        super().__init__(run.folder_in(out), _settings(run))
        self._pending = self.path / PENDING
        self._lost: dict[str, Result] = {}
        self._stride = run.plan.block_size if run.plan else 1
        if run.plan:
            self._refuse_other_plans(out)
        self._read_results()

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with super().opened():
            clear_scratch_dirs(self.path)
            self._set_lost_aside()
            self._gather()
            self._recover()
            yield self

    def remaining(self) -> list[Assignment]:
        """The trials to play, in order. A void one returns as a new take, so ask after each."""
        self.refresh()
        left = []
        for each in self.run.assignments():
            while (result := self.results.get(each.name)) and result.void:
                each = replace(each, take=each.take + self._stride)
            if result is None:
                left.append(each)
        return left

    def void_before(self, assignment: Assignment) -> Result | None:
        """The void result whose place a remaining trial takes, if any."""
        if assignment.take <= self._stride:
            return None
        return self.results.get(replace(assignment, take=assignment.take - self._stride).name)

    @property
    def unreviewed(self) -> Result | None:
        """The guided trial whose review is not over."""
        return pending_review(self.path, self.results)

    def begin(self, assignment: Assignment, fingerprint: Fingerprint | None = None) -> None:
        """Marks a trial as begun, so that it is void if no result follows. Call before any move.

        So a trial that is going badly cannot be made to vanish by ending the run. Outside real time
        nothing is noted, since the same trial is simply played again.
        """
        spec = assignment.spec
        result = Result.of(
            spec,
            judge(spec, ()),
            policy=assignment.policy,
            backend=self.run.backend,
            duration_ns=0,
            stop_reason="incomplete",
        )
        notes = {"override": _INTERRUPTED, "fingerprint": fingerprint}
        self.save_verdict(assignment.labelled(result).model_copy(update=notes))

    def save_verdict(self, result: Result) -> None:
        """Saves a real-time verdict at once, so that it stands even if its recording is lost."""
        if self.run.mode == "real_time":
            write_atomic(self._pending, result.model_dump_json())

    def add(self, result: Result) -> None:
        super().add(with_voids(self.path, result))
        forget_voids(self.path, result.name)
        self._pending.unlink(missing_ok=True)

    @property
    def lost_recordings(self) -> Iterator[str]:
        """A message for each recording that is missing or damaged."""
        for result in self._lost.values():
            remedy = "it is played again" if self._can_redo(result) else "its verdict stands"
            yield f"{self.path / str(result.episode)} is missing or damaged; {remedy}"

    def _read_results(self) -> None:
        """Leaves out each trial that has lost its recording and can be played again."""
        super()._read_results()
        self._lost = {n: r for n, r in self.results.items() if not has_recording(self.path, r)}
        for result in filter(self._can_redo, self._lost.values()):
            del self.results[result.name]

    def _can_redo(self, result: Result) -> bool:
        return self.run.mode != "real_time" and result.override is None

    def _set_lost_aside(self) -> None:
        for result in filter(self._can_redo, self._lost.values()):
            rename_damaged(self.path / str(result.episode))
            # Or deleting a recording would give a policy that samples another try.
            for _ in range(result.earlier_voids + 1 if result.fingerprint else 0):
                note_void(self.path, result, result.fingerprint)

    def _refuse_other_settings(self, settings: dict[str, Any]) -> None:
        if not settings:
            return
        stored = _comparable(settings, self.path)
        changed = changed_keys(stored.pop("config"), self.settings["config"], self.run.backend)
        if changed:
            stored.pop("workspace", None)  # It follows from the config.
        super()._refuse_other_settings(stored)
        if changed:
            earlier = "the poses that it began with" if "poses" in changed[0] else "its own"
            raise InstructMoveError(
                f"{self.path} holds another run, with another config ({changed[0]}); "
                f"resume it with {earlier}, or choose another folder"
            )

    def _refuse_other_plans(self, out: Path) -> None:
        if (out / "run.json").exists():
            raise InstructMoveError(
                f"{out} is itself a run folder; name the folder above it, or another"
            )
        for share in (out / name for name in Backend if (out / name / "run.json").exists()):
            if read_settings(share).get("plan") != self.settings["plan"]:
                raise InstructMoveError(f"{share} is not of this plan; choose another folder")

    def _gather(self) -> None:
        shard_store = ShardStore(self.path)
        if names := shard_store.names():
            # An earlier report would tell a shard that the gathering had been finished.
            (self.path / "report.html").unlink(missing_ok=True)
            for each in self.remaining():
                if each.name in names:
                    self._unpack(shard_store.output_path(each.name))
            self.sort_results()
            for name in names & self.results.keys():
                forget_voids(self.path, name)
        shard_store.remove()

    def _unpack(self, draft: Path) -> None:
        """Takes in a shard's trial, unless its recording is damaged."""
        result = Result.from_file(draft / batch_outputs.RESULT)
        with suppress(FileNotFoundError):
            batch_outputs.unpack(draft, result, self.path)
        if has_recording(self.path, result):
            day = day_written(draft / batch_outputs.RESULT)
            note_day(self.path, day, is_first=not self.results)
            self.results[result.name] = with_voids(self.path, result)
        else:
            rename_damaged(self.path / str(result.episode))

    def _recover(self) -> None:
        pending = Result.from_file(self._pending) if self._pending.exists() else None
        for each in self.remaining():
            noted = pending if pending and pending.name == each.name else None
            if result := recover_result(self.path, each.name, noted):
                self.add(result)
        self._pending.unlink(missing_ok=True)


def _with_stored_scenes(run: Run, folder: Path) -> Run:
    """The run with the workspace that its folder began with. A plan has its own."""
    if run.plan or stored_setting(folder, "robot") != run.robot:
        return run
    return run.resumed_in(stored_setting(folder, "workspace"), folder)


def _comparable(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Stored settings as they are compared. One that an earlier release lacked had its default."""
    defaults = Run.model_validate({"tasks": "pick_category"}).model_dump(mode="json")
    missing = {key: value for key, value in defaults.items() if key not in stored}
    optional = dict.fromkeys(("name", "robofollow_time_limit", "image_size"))
    settings = optional | with_legacy_lenses(stored) | missing
    if settings["mode"] == "demonstrations":
        settings.setdefault("motion", "plain")
    source = str(folder / "run.json")
    config = Config.checked(settings["config"], f"{source}: config")
    options = PolicyOptions.checked(settings["options"], f"{source}: options")
    settings["config"] = config.model_dump(mode="json")
    settings["options"] = options.model_dump(mode="json", exclude=MAY_CHANGE)
    # The digests `library` and `plan` are compared instead of these, wherever the files now lie.
    return {key: value for key, value in settings.items() if key not in ("objects", "policies")}


def _settings(run: Run) -> dict[str, Any]:
    settings = run.model_dump(mode="json", exclude={"options": MAY_CHANGE})
    settings = {"library": open_library(run.objects).digest, "plan": None} | settings
    if code := run.code_digests(run.tasks):
        settings[CODE] = code
    if plan := run.plan:
        unfixed = {"__all__": MAY_CHANGE}
        settings |= {
            "plan": plan.digest,
            "policy": ", ".join(run.by_policy()),
            "language": ", ".join(plan.languages),
            "options": PolicyOptions().model_dump(mode="json", exclude=MAY_CHANGE),
            "policies": plan.model_dump(mode="json", exclude={"policies": unfixed})["policies"],
            "backends": list(plan.backends),
            "trials": plan.share_size,
        }
    return settings
