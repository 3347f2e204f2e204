"""The days on which a folder's trials were played, which is `dates.json`.

They are kept apart from the results and recordings, whose bytes do not depend on the day.
"""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Literal, Self

from instructmove_ros.utils.files import write_atomic
from instructmove_ros.utils.schema import StrictModel

_FILE = "dates.json"


class PlayDates(StrictModel):
    """The first and last day of some trials, in the local time of the machine that stored them."""

    format: Literal[1] = 1
    first: date | None = None
    """None if some were stored with no date. Then none was played after `last`."""
    last: date

    @classmethod
    def spanning(cls, spans: Sequence[Self]) -> Self:
        firsts = [span.first for span in spans if span.first]
        first = min(firsts) if len(firsts) == len(spans) else None
        return cls(first=first, last=max(span.last for span in spans))

    def __str__(self) -> str:
        if self.first is None:
            return f"on or before {_in_words(self.last)}"
        if self.first == self.last:
            return f"on {_in_words(self.last)}"
        return f"from {_in_words(self.first)} to {_in_words(self.last)}"


def read_dates(folder: Path) -> PlayDates:
    """A folder's dates. If it has none, its results are no newer than their file."""
    if (folder / _FILE).exists():
        return PlayDates.from_file(folder / _FILE)
    return PlayDates(last=day_written(folder / "results.jsonl"))


def note_day(folder: Path, day: date, *, is_first: bool) -> None:
    """Widens a folder's dates to take in a trial. `is_first` says that it has no other result."""
    known = PlayDates.from_file(folder / _FILE) if (folder / _FILE).exists() else None
    own = PlayDates(first=day, last=day)
    dates = own if is_first else PlayDates.spanning([own, known or read_dates(folder)])
    if dates != known:
        write_atomic(folder / _FILE, dates.model_dump_json() + "\n")


def day_written(*files: Path | None) -> date:
    """The day on which the first of these files that exists was written, or else today."""
    found = next((file for file in files if file and file.exists()), None)
    return date.fromtimestamp(found.stat().st_mtime) if found else date.today()


def _in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
