"""A run of trials: what was asked for, and what of it is still to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from instructmove_ros.cluster.drafts import clear_drafts
from instructmove_ros.cluster.shards import Depot
from instructmove_ros.config import BACKENDS, Config, load_config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.files import write_whole
from instructmove_ros.judge.judging import judge
from instructmove_ros.judge.verdict import Verdict
from instructmove_ros.objects.library import open_library
from instructmove_ros.policies.fingerprint import Fingerprint
from instructmove_ros.policies.names import Name, check_arguments, policy_name
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.tasks.spec import Spec, episode_name
from instructmove_ros.trials import parcels
from instructmove_ros.trials.folder import PENDING, ResultsFolder, read_settings
from instructmove_ros.trials.plan.design import MAY_CHANGE, Plan
from instructmove_ros.trials.recovery import salvage
from instructmove_ros.trials.result import Override, Result
from instructmove_ros.trials.series import Series

_INTERRUPTED = Override(outcome="void", reason="The run ended in the middle of this trial.")


class Run(Series):
    """Stored as `run.json`.

    Two runs are the same if they differ at most in `episodes` or `rounds`, and in the options
    `timeout` and `preflight`.
    """

    format: Literal[1] = 1
    mode: Literal["batch", "demonstrations", "lockstep", "real_time"] = "batch"
    backend: str = "sim"
    tracking: Literal["truth", "rgbd"] = "truth"
    """Where the judge's object poses come from."""
    policy: Annotated[str, AfterValidator(policy_name)] = "expert"
    name: Name = Field(default="", exclude_if=lambda name: not name)
    options: PolicyOptions = PolicyOptions()
    baseline: bool = False
    """Whether the blind policy also plays each spec."""
    record: bool = False
    resolution: tuple[int, int] = (224, 224)
    config: Config = load_config(None, "sim")
    plan: Plan | None = Field(default=None, exclude=True)
    """Set by `under`. `policy`, `options` and `language` are then each assignment's own."""

    @model_validator(mode="after")
    def _takes_its_arguments(self) -> Self:
        check_arguments(self.policy, self.options)
        return self

    @property
    def label(self) -> str:
        """What results call its policy."""
        return self.name or self.policy

    def under(self, plan: Plan) -> Self:
        """This backend's share of a plan, which decides the scenes and the policies."""
        if self.backend not in plan.backends:
            raise InstructMoveError(
                f"the plan has no trials on {self.backend}, only on {', '.join(plan.backends)}"
            )
        scenes = {key: getattr(plan, key) for key in Series.model_fields}
        return self.model_copy(update=scenes | {"plan": plan})

    @property
    def trial_count(self) -> int:
        return self.plan.share_size if self.plan else self.scene_count

    def folder_in(self, out: Path) -> Path:
        """The shares of a plan lie side by side, each in a folder named for its backend."""
        return out / self.backend if self.plan else out

    def by_policy(self) -> dict[str, Self]:
        """An ordinary run for each policy, under the name that results give it."""
        if self.plan is None:
            return {self.label: self}
        runs = {}
        for entrant in self.plan.policies:
            own = entrant.model_dump(include=set(PolicyOptions.model_fields), exclude_unset=True)
            options = PolicyOptions(**self.options.model_dump(include=MAY_CHANGE) | own)
            changes = {"policy": entrant.policy, "options": options, "plan": None}
            runs[entrant.label] = self.model_copy(update=changes)
        return runs

    def assignments(self) -> Iterator["Assignment"]:
        """All of its trials, in order."""
        if self.plan is None:
            yield from (Assignment(self, self.label, *key) for key in self.trials())
            return
        runs = {
            (name, language): run.model_copy(update={"language": language})
            for name, run in self.by_policy().items()
            for language in self.plan.languages
        }
        for row in self.plan.order:
            if row.backend == self.backend:
                # The take is the place among the scene's trials, which says nothing of the policy.
                take = (row.trial - 1) % self.plan.block_size + 1
                run = runs[row.policy, row.language]
                yield Assignment(run, row.policy, row.task, row.seed, take, row.trial)

    def preflight_prompts(self) -> tuple[str, str]:
        """Two instructions that the first scene allows."""
        given, swapped = (
            self.model_copy(update={"language": name}).spec_of(self.tasks[0], self.seed).instruction
            for name in ("given", "swapped")
        )
        return given, swapped


@dataclass(frozen=True)
class Assignment:
    """One trial to run."""

    run: Run
    """Its `policy`, `options` and `language` are this trial's."""
    policy: str
    """The name that results give it. Never show it to a plan's operator."""
    task: str
    seed: int
    take: int = 1
    number: int | None = None
    """In a plan."""

    @property
    def name(self) -> str:
        return episode_name(self.task, self.seed, self.take)

    @cached_property
    def spec(self) -> Spec:
        return self.run.spec_of(self.task, self.seed).model_copy(update={"take": self.take})

    @property
    def needs_baseline(self) -> bool:
        """Whether the blind policy has to play the spec besides."""
        return self.run.baseline and not self._is_baseline

    def labelled(self, result: Result, blind: Verdict | None = None) -> Result:
        """A trial's result with its policy's name, its number, its tracking and its baseline."""
        if self.run.baseline and self._is_baseline:
            blind = Verdict(**{key: getattr(result, key) for key in Verdict.model_fields})
        notes = {"policy": self.policy, "trial": self.number, "tracking": self.run.tracking}
        return result.model_copy(update=notes | {"blind": blind})

    @property
    def _is_baseline(self) -> bool:
        run = self.run
        return run.policy == "blind" and run.mode != "real_time" and run.tracking == "truth"


class RunFolder(ResultsFolder):
    """Opening it takes up what shards or a crash left. `out` may hold several shares of a plan."""

    def __init__(self, out: Path, run: Run) -> None:
        super().__init__(run.folder_in(out), _settings(run))
        self.run = run
        self._pending = self.path / PENDING
        self._stride = run.plan.block_size if run.plan else 1
        if run.plan:
            self._refuse_other_neighbours(out)
        self._read_results()

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with super().opened():
            clear_drafts(self.path)
            self._gather()
            self._take_up()
            yield self

    def remaining(self) -> list[Assignment]:
        """In order. A void trial is among them again, as a new take, so ask after each trial."""
        left = []
        for each in self.run.assignments():
            while (result := self.results.get(each.name)) and result.void:
                each = replace(each, take=each.take + self._stride)
            if result is None:
                left.append(each)
        return left

    def begin(self, assignment: Assignment, fingerprint: Fingerprint | None = None) -> None:
        """Call just before the arms move. If no result follows, the trial is kept as void.

        So a trial that is going badly cannot be made to vanish by ending the run. Outside real
        time nothing is noted, since the same trial is simply played again.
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
        self.judged(assignment.labelled(result).model_copy(update=notes))

    def judged(self, result: Result) -> None:
        """Call as soon as there is a verdict. It then stands even if its recording is lost."""
        if self.run.mode == "real_time":
            write_whole(self._pending, result.model_dump_json())

    def add(self, result: Result) -> None:
        super().add(result)
        self._pending.unlink(missing_ok=True)

    def _refuse_other_settings(self, settings: dict[str, Any]) -> None:
        super()._refuse_other_settings(settings and _decisive(settings, self.path))

    def _refuse_other_neighbours(self, out: Path) -> None:
        if (out / "run.json").exists():
            raise InstructMoveError(
                f"{out} is itself a run folder; name the folder above it, or another"
            )
        for share in (out / name for name in BACKENDS if (out / name / "run.json").exists()):
            if read_settings(share).get("plan") != self.settings["plan"]:
                raise InstructMoveError(f"{share} is not of this plan; choose another folder")

    def _gather(self) -> None:
        depot = Depot(self.path)
        if names := depot.names():
            # An earlier one would tell a shard that the gathering had been finished.
            (self.path / "report.html").unlink(missing_ok=True)
            for each in self.remaining():
                if each.name in names:
                    result = parcels.read_result(depot.parcel(each.name))
                    parcels.unpack(depot.parcel(each.name), result, self.path)
                    self.results[each.name] = result
            self.sort_results()
        depot.remove()

    def _take_up(self) -> None:
        pending = Result.from_file(self._pending) if self._pending.exists() else None
        for each in self.remaining():
            noted = pending if pending and pending.name == each.name else None
            if result := salvage(self.path, each.name, noted):
                self.add(result)
        self._pending.unlink(missing_ok=True)


def _decisive(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Stored settings as they are compared. One that an earlier release lacked had its default."""
    usual = Run.model_validate({"tasks": "pick_category"}).model_dump(mode="json")
    settings = stored | {key: value for key, value in usual.items() if key not in stored}
    settings.setdefault("name", None)
    source = str(folder / "run.json")
    config = Config.checked(settings["config"], f"{source}: config")
    options = PolicyOptions.checked(settings["options"], f"{source}: options")
    settings["config"] = config.model_dump(mode="json")
    settings["options"] = options.model_dump(mode="json", exclude=MAY_CHANGE)
    # The digests `library` and `plan` speak for these, wherever the files now lie.
    return {key: value for key, value in settings.items() if key not in ("objects", "policies")}


def _settings(run: Run) -> dict[str, Any]:
    settings = run.model_dump(mode="json", exclude={"options": MAY_CHANGE})
    settings = {"library": open_library(run.objects).digest, "plan": None} | settings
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
