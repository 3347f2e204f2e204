"""Where an export's episodes came from, in terms that are safe to publish."""

import getpass
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from instructmove_ros.data.export.conversion import EpisodeTable
from instructmove_ros.data.export.source import Label
from instructmove_ros.data.manifest import SeedRange
from instructmove_ros.utils.parallel.consistency import all_versions


class Provenance:
    """Writes `sources.jsonl` and `versions.json`. In the manifest, they would change its digest."""

    def __init__(self, file: Path, paths: Sequence[Path]) -> None:
        """`file` gets a line for each episode. `paths` are those that the user named."""
        self._file = file
        self.labels: list[Label] = []  # Of the episodes that are in the dataset.
        self._paths = [path.resolve() for path in paths]
        file.parent.mkdir()
        software = json.dumps(all_versions(), indent=2)
        file.with_name("versions.json").write_text(software + "\n")

    def add(self, table: EpisodeTable, source: int, repeats: int | None = None) -> None:
        """`source` is the index of the export's source, and `repeats` that of an episode."""
        label = table.source.label
        line = {
            "episode_index": len(self.labels),
            "source": self._public_name(table.source.path),
            "source_index": source,
            **({} if repeats is None else {"repeats": repeats}),
            "task": label.task,
            "split": label.split,
            "seed": label.seed,
            **label.drawn,
            "backend": label.backend,
            "verdicts": label.verdicts,
            "start": table.start,
            "length": len(table.state),
            "trimmed": table.idle,
            **({"interventions": int(table.intervention.sum())} if label.deployed else {}),
            "versions": table.source.versions,
        }
        with self._file.open("a") as sources:
            sources.write(json.dumps(line) + "\n")
        self.labels.append(label)

    def seeds(self) -> tuple[SeedRange, ...]:
        scenes = ((x.task, x.split, x.seed) for x in self.labels if x.seed is not None)
        return SeedRange.spanning(scenes)

    def _public_name(self, file: Path) -> str:
        """Its path from the folder that was named, or from below any with the user's name."""
        top = next((path for path in self._paths if path in file.parents), file)
        parts = [file.name]
        for folder in file.parents:
            if is_private(folder) or not folder.name or not folder.is_relative_to(top):
                break
            parts.insert(0, folder.name)
        return "/".join(parts)


def is_private(path: Path) -> bool:
    """Whether the last part of a path holds this user's name, or is anyone's home folder."""
    is_home = path.parent == Path("/home")
    return is_home or any(name in path.name.lower() for name in _user_names())


def _user_names() -> set[str]:
    names = set()
    with suppress(KeyError, OSError, RuntimeError):  # A container's user may have no name or home.
        names.add(Path.home().name)
    with suppress(KeyError, OSError):
        names.add(getpass.getuser())
    return {name.lower() for name in names if name}
