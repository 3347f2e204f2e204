"""Writes the selected episodes into a dataset, in the proportions of its mixture."""

import hashlib
import shutil
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from instructmove_ros.data.export.conversion import ConvertedEpisode, DatasetWriter, EpisodeTable
from instructmove_ros.data.export.mixture import Mixture, Source
from instructmove_ros.data.export.provenance import Provenance
from instructmove_ros.data.export.selection import Omissions, Recording
from instructmove_ros.data.manifest import Range
from instructmove_ros.geometry import Array
from instructmove_ros.utils.progress import progress

Convert = Callable[[Sequence[Recording]], Generator[ConvertedEpisode | str, None, None]]
"""Gives each recording's converted episode or its error, in order."""


@dataclass
class Contribution:
    """What one source gave to a dataset. An episode counts once here, whatever its weight."""

    source: Source
    selected: list[Recording]
    """Its episodes that were wanted, before its cap."""
    exported: list[Recording] = field(default_factory=list)
    frames: int = 0
    _digests: list[bytes] = field(default_factory=list)

    def add(self, table: EpisodeTable) -> None:
        self.exported.append(table.source)
        self.frames += len(table.state)
        words = table.source.label.instruction.encode(errors="replace")
        rows = table.state.tobytes() + table.action.tobytes()
        self._digests.append(hashlib.sha256(rows + words).digest())

    @property
    def digest(self) -> str:
        """A hash of its states, actions and instructions, whatever the episodes' order."""
        return hashlib.sha256(b"".join(sorted(self._digests))).hexdigest()[:16]


@dataclass
class Totals:
    """How much an export wrote, with the repeats that weights made, and what it left out."""

    idle: int = 0  # Frames that were trimmed.
    omitted: Omissions = field(default_factory=Omissions)
    contributions: list[Contribution] = field(default_factory=list)

    @property
    def episodes(self) -> int:
        return sum(len(each.exported) * each.source.weight for each in self.contributions)

    @property
    def frames(self) -> int:
        return sum(each.frames * each.source.weight for each in self.contributions)

    def fractions(self, contribution: Contribution) -> tuple[float, float]:
        """A source's part of the dataset's rows, and of its episodes."""
        weight = contribution.source.weight
        frames, episodes = weight * contribution.frames, weight * len(contribution.exported)
        return frames / self.frames, episodes / self.episodes


class Assembly:
    """Adds episodes to a dataset, and then repeats them by the weights of their sources.

    Repeats are the one kind of weight that every trainer's sampler and statistics obey.
    """

    def __init__(
        self, dataset: DatasetWriter, mixture: Mixture, provenance: Provenance, totals: Totals
    ) -> None:
        self._dataset, self._mixture = dataset, mixture
        self._provenance, self._totals = provenance, totals
        self._weighted: list[tuple[int, ConvertedEpisode]] = []
        self._extremes: dict[str, Array] = {}

    def write(self, selected: Sequence[Recording], convert: Convert) -> None:
        """Under a cap, another episode takes the place of one that turns out to be faulty."""
        totals, mixture = self._totals, self._mixture
        totals.contributions = list(map(Contribution, mixture.sources, mixture.by_source(selected)))
        usable, tried = list(selected), set[int]()
        while todo := [each for each in mixture.within_caps(usable) if id(each) not in tried]:
            tried.update(map(id, todo))
            faulty = self._add_all(todo, convert)
            usable = [each for each in usable if id(each) not in faulty]
        totals.omitted.counts.update(["over --cap"] * (len(selected) - len(tried)))
        if totals.episodes:
            mixture.refuse_ineffective(usable, totals.omitted)
            self._repeat()
            self._dataset.finish()

    def ranges(self) -> dict[str, Range]:
        """The manifest's `state` and `action`."""
        extremes = self._extremes.items()
        return {key: Range(low=low.tolist(), high=high.tolist()) for key, (low, high) in extremes}

    def _add_all(self, recordings: Sequence[Recording], convert: Convert) -> set[int]:
        """Returns the ids of those that were faulty."""
        faulty = set()
        with closing(convert(recordings)) as episodes, progress(len(recordings)) as advance:
            for recording, episode in zip(recordings, episodes, strict=True):
                if isinstance(episode, str):
                    self._totals.omitted.add_error(episode)
                    faulty.add(id(recording))
                    advance("")
                else:
                    self._add(episode)
                    advance(f'{recording.path.name} "{recording.label.instruction}"')
        return faulty

    def _add(self, episode: ConvertedEpisode) -> None:
        table, number = episode.table, self._mixture.number_of(episode.table.source)
        if self._mixture.sources[number].weight > 1:
            self._weighted.append((len(self._provenance.labels), episode))
        self._dataset.add(episode)
        shutil.rmtree(episode.folder)
        self._provenance.add(table, number)
        self._totals.contributions[number].add(table)
        self._totals.idle += table.idle
        for key, rows in (("state", table.state), ("action", table.action)):
            rows = np.vstack([self._extremes.get(key, rows[:1]), rows])
            self._extremes[key] = np.stack([rows.min(0), rows.max(0)])

    def _repeat(self) -> None:
        sources = self._mixture.sources
        for turn in range(1, max(source.weight for source in sources)):
            with progress(len(self._weighted)) as advance:
                for index, episode in self._weighted:
                    number = self._mixture.number_of(episode.table.source)
                    if turn < sources[number].weight:
                        self._dataset.repeat(episode, index)
                        self._provenance.add(episode.table, number, repeats=index)
                    advance("")
