"""How each run of a source was made, and the commands that make it again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from instructmove_ros.data.export import roboorchard_source
from instructmove_ros.data.export.assembly import Contribution
from instructmove_ros.data.export.card.arguments import (
    Arguments,
    command,
    has_its_scenes,
    run_arguments,
    wrapped,
)
from instructmove_ros.data.export.card.inputs import Inputs
from instructmove_ros.data.export.labels import label_of
from instructmove_ros.data.export.recipes.quoting import code_span, shell_word
from instructmove_ros.data.export.selection import EpisodeFilter, Recording
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.result import Result, episode_path
from instructmove_ros.data.results_folder import read_results, read_settings
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.user_instructions import OWN_TASK

_KINDS = {"demonstrations": "generated", "teleop": "teleoperated", "deploy": "deployed"}
_IN_RECORDINGS = ("task", "seed", "episodes", "rounds", "wording")
_MOST_SPANS = 8  # Of seeds, for one task. The list of sources has every seed.
# A `run.json` is only needed for the card, so one that is damaged does not end an export.
_UNUSABLE = (InstructMoveError, OSError, LookupError, TypeError, ValueError)


@dataclass
class Origin:
    """One run of a source, or its recordings that are in no run folder."""

    kind: str
    """generated, teleoperated, deployed, evaluated, roboorchard or unknown."""
    place: str
    """Its folder in the card's commands."""
    facts: dict[str, str] = field(default_factory=dict)
    """In Markdown, by heading."""
    commands: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    """In Markdown, what the commands need that is not in the dataset."""
    instructions: dict[str, str] = field(default_factory=dict)
    """By a recording's path in the commands, the words that a person gave it afterwards."""
    same_scenes: bool = True


@dataclass(frozen=True)
class OriginFinder:
    """Reads the run folders of an export's sources."""

    inputs: Inputs
    wanted: EpisodeFilter
    instructions: Mapping[Path, str]

    def origins(self, contribution: Contribution, place: str) -> list[Origin]:
        """One for each run of a source, in order. `place` is its folder in the card's commands."""
        selected, exported = _by_run(contribution.selected), _by_run(contribution.exported)
        runs, found = [run for run in selected if run in exported], []
        for number, run in enumerate(runs, 1):
            own = f"{place}/{number:0{len(str(len(runs)))}}" if len(runs) > 1 else place
            origin = Origin("roboorchard" if run == roboorchard_source.TASK else "unknown", own)
            self.inputs.needs = []
            with suppress(*_UNUSABLE):
                origin = self._of_run(run, own, selected[run]) if isinstance(run, Path) else origin
            with suppress(*_UNUSABLE):
                if origin.kind == "unknown" and (rig := self._recorded_rig(exported[run])):
                    origin.facts["Config"] = code_span(rig)
            origin.facts = _facts(exported[run]) | origin.facts | _versions(exported[run])
            origin.needs = list(dict.fromkeys(self.inputs.needs))
            found.append(origin)
        return found

    def _of_run(self, run: Path, place: str, selected: Sequence[Recording]) -> Origin:
        stored, results = read_settings(run), read_results(run)
        origin = Origin(_KINDS.get(stored["mode"], "evaluated"), place)
        arguments = run_arguments(run, stored, self.inputs)
        if origin.kind == "generated":
            origin.commands = [command(["instructmove", "generate"], arguments | {"out": place})]
            origin.commands += self._prune_commands(run, stored, results, selected, place)
            origin.instructions = dict(self._rewritten(results, selected, place))
            origin.same_scenes = has_its_scenes(stored)
        elif rig := self._recorded_rig(selected):
            arguments["config"] = rig
        if origin.kind == "teleoperated":
            arguments |= self._collecting_arguments(results, selected)
            # The authors' calibration and limits must never guard another lab's arms.
            own_rig = {"config": "my_rig.yaml"} if selected[0].label.backend.moves_real_arms else {}
            origin.commands = [_launch(arguments | own_rig | {"out": place})]
        shown = (key for key in arguments if key not in _IN_RECORDINGS)
        origin.facts = {_heading(key): code_span(arguments[key]) for key in shown}
        if isinstance(stored.get("wording"), dict):
            origin.facts["Wording file"] = code_span(arguments["wording"])
        origin.facts.setdefault("Randomize", "none" if "randomize" in stored else "not stored")
        origin.facts.setdefault("Config", "the default")
        if "library" in stored:
            origin.facts["Digest of the objects"] = code_span(stored["library"])
        return origin

    def _prune_commands(
        self,
        run: Path,
        stored: dict[str, Any],
        results: Mapping[str, Result],
        selected: Sequence[Recording],
        place: str,
    ) -> list[str]:
        """A command that removes the episodes that the lab left undone, deleted or rejected."""
        as_made = (each.model_copy(update={"override": None}) for each in results.values())
        usual = {
            each.name
            for each in as_made
            if each.episode and not self.wanted.skip_reason(label_of(each, stored["mode"]))
        }
        names = {each.path.stem for each in selected}
        if names == usual and len(results) >= RunSettings.from_settings(stored, run).intended:
            return []
        listed = "".join(f"{place}/{episode_path(name)}\n" for name in sorted(names))
        kept = self.inputs.add("kept", ".txt", listed)
        return [f"find {place} -name '*.mcap' | grep -vxFf {kept} | xargs -r rm"]

    def _rewritten(
        self, results: Mapping[str, Result], selected: Sequence[Recording], place: str
    ) -> Iterator[tuple[str, str]]:
        for path in (each.path for each in selected):
            result = results[path.stem]
            if path in self.instructions or result.corrections:
                text = self.instructions.get(path, result.instruction)
                yield f"{place}/{episode_path(result.name)}", text

    def _recorded_rig(self, recordings: Sequence[Recording]) -> str | None:
        episode = EpisodeReader(recordings[0].path)
        return self.inputs.add_rig(episode.config, episode.backend)

    def _collecting_arguments(
        self, results: Mapping[str, Result], selected: Sequence[Recording]
    ) -> Arguments:
        leaders = Counter(results[each.path.stem].policy for each in selected)
        leader = leaders.most_common(1)[0][0].removeprefix("teleop/")
        found: Arguments = {
            "backend": selected[0].label.backend,
            "leader": "scripted" if leader == "expert" else leader,
            "episodes": str(len({each.path for each in selected})),
        }
        if selected[0].label.task == OWN_TASK:
            words = dict.fromkeys(f"{each.label.instruction}\n" for each in selected)
            found["instructions"] = self.inputs.add("instructions", ".txt", "".join(words))
        return found


def _by_run(recordings: Iterable[Recording]) -> dict[Path | str, list[Recording]]:
    """The recordings by run folder. RoboOrchardSim's are under its task, and the rest under ""."""
    runs: dict[Path | str, list[Recording]] = defaultdict(list)
    for each in recordings:
        if each.label.task == roboorchard_source.TASK:
            runs[roboorchard_source.TASK].append(each)
        else:
            runs[each.path.parents[1] if each.path.parent.name == "episodes" else ""].append(each)
    return runs


def _launch(arguments: Arguments) -> str:
    own = {key: value for key, value in arguments.items() if (key, value) != ("task", OWN_TASK)}
    words = (shell_word(f"{key}:={value}") for key, value in own.items())
    return wrapped(["instructmove launch teleop", *words])


def _heading(key: str) -> str:
    words = key.replace("_", " ").capitalize()
    return words if words.replace(" ", "").isalnum() else code_span(key)


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(code_span, sorted({str(value) for value in values if value})))


def _facts(recordings: Sequence[Recording]) -> dict[str, str]:
    """What the recordings themselves say."""
    labels = [each.label for each in recordings]
    lenses = [item for each in recordings for item in each.lenses.items()]
    tasks = []
    for task, count in sorted(Counter(label.task for label in labels).items()):
        seeds = {label.seed for label in labels if label.task == task and label.seed is not None}
        tasks.append(f"{code_span(task)} ({count:,}{f'; {_spans(seeds)}' if seeds else ''})")
    facts = {
        "Tasks": ", ".join(tasks),
        "Backend": _listed(label.backend for label in labels),
        "Split": _listed(label.split for label in labels),
        "Language": _listed(label.drawn.get("language") for label in labels),
        "Wording": _listed(label.drawn.get("wording") for label in labels),
        "Recorded cameras": _listed(name for name, _ in lenses),
        "Resolution": _listed(f"{lens.width}x{lens.height}" for _, lens in lenses),
    }
    return {heading: text for heading, text in facts.items() if text}


def _spans(seeds: set[int]) -> str:
    runs = groupby(enumerate(sorted(seeds)), lambda pair: pair[1] - pair[0])
    spans = [[seed for _, seed in run] for _, run in runs]
    if len(spans) > _MOST_SPANS:
        return f"seeds from {min(seeds)} to {max(seeds)}, with gaps"
    texts = (f"{span[0]} to {span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(texts)}"


def describe_versions(versions: Mapping[str, str]) -> str:
    return ", ".join(code_span(f"{name} {version}") for name, version in versions.items())


def _versions(recordings: Sequence[Recording]) -> dict[str, str]:
    counts = Counter(describe_versions(each.versions) or "not stored" for each in recordings)
    texts = (f"{text} ({n:,} of them)" if len(counts) > 1 else text for text, n in counts.items())
    return {"Recorded with": "; ".join(texts)}
