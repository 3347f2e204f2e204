"""Writes a report's files, but never over one that it did not write or that a user has edited."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import open_regular, read_bounded, write_atomic
from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object

LIST_FOLDER = "report-lists"
"""The folder, beside `report.html`, of a large report's further pages."""

_DIGESTS = ".tables.json"
_LIST_PAGE = re.compile(r"(g[0-9]+(-[a-z_]+)?|overrides|warnings)(-[0-9]+)?\.html")
_END = 100_000  # Bytes of a file's start and end that tell whose it is.
_SIGNATURES = {
    ".json": b'"stage_chance"',
    ".html": b'<p class="note">instructmove_ros ',
}
_OLD_SIGNATURES = {
    ".csv": b"backend,robot,split,",
    ".md": b"## Success against chance",
    ".tex": b"% \\input this file, or copy a table from it.",
}
"""What marks the tables of release 0.1, which kept no digests."""
_EARLIER = "earlier-tables"


def refuse_foreign_report(out: Path) -> None:
    """Refuses a folder whose `report.html` or `summary.json` was not written by a report."""
    for name in ("summary.json", "report.html"):
        if (out / name).exists() and not _has_signature(out / name):
            raise _refusal(out / name)


def write_list_pages(out: Path, pages: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Makes these the report's further pages, by name, and deletes an earlier report's others."""
    folder, new = out / LIST_FOLDER, dict(pages)
    is_ours = folder.is_dir() and not folder.is_symlink()
    if new and not is_ours and os.path.lexists(folder):
        raise _refusal(folder)
    found = (path for path in folder.glob("*.html") if is_ours and _LIST_PAGE.fullmatch(path.name))
    old = {path.name for path in found if path.is_file() and _has_signature(path)}
    for name in new.keys() - old:
        if (folder / name).exists() and not _has_signature(folder / name):
            raise _refusal(folder / name)
    for name, text in new.items():
        folder.mkdir(exist_ok=True)
        write_atomic(folder / name, text)
    for name in old - new.keys():
        (folder / name).unlink(missing_ok=True)
    if old and not new:
        with suppress(OSError):  # It holds something else too.
            folder.rmdir()


class TableFiles:
    """A report's table files. They replace only those that a report wrote and nobody edited."""

    def __init__(self, out: Path, tables: Mapping[str, str | None]) -> None:
        """`tables` has each file's text, or None if it is not needed. Nothing is written yet."""
        self._out, self._tables = out, tables
        record = out / _DIGESTS
        known = json_object(read_bounded(record, MAX_JSON_BYTES)) if record.exists() else None
        self._own = {name for name in tables if self._is_own(name, known or {})}
        unrecorded = () if known is not None or (out / _EARLIER).exists() else tables
        self._earlier = {n for n in unrecorded if _is_of_first_release(out / n)} - self._own
        for name, text in tables.items():
            if text is not None and (out / name).exists() and name not in self._own | self._earlier:
                raise _refusal(out / name)

    def write(self) -> None:
        for name in self._earlier:  # Any of them may have been edited.
            (self._out / _EARLIER).mkdir(exist_ok=True)
            (self._out / name).rename(self._out / _EARLIER / name)
        digests = {name: _digest(text.encode()) for name, text in self._tables.items() if text}
        for name, text in self._tables.items():
            if text is not None:
                write_atomic(self._out / name, text)
            elif name in self._own:
                (self._out / name).unlink()
        write_atomic(self._out / _DIGESTS, json.dumps(digests, indent=2) + "\n")

    def _is_own(self, name: str, known: Mapping[str, object]) -> bool:
        path, text = self._out / name, self._tables[name]
        ours = known.get(name), text and _digest(text.encode())
        return path.is_file() and _digest(path.read_bytes()) in ours


def _is_of_first_release(table: Path) -> bool:
    summary = table.with_name("summary.json")
    beside_ours = summary.is_file() and _has_signature(summary)
    return beside_ours and table.is_file() and _OLD_SIGNATURES[table.suffix] in _ends(table)


def _has_signature(path: Path) -> bool:
    return _SIGNATURES[path.suffix] in _ends(path)


def _ends(path: Path) -> bytes:
    with open_regular(path) as file:
        start = file.read(_END)
        file.seek(max(path.stat().st_size - _END, 0))
        return start + file.read()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _refusal(path: Path) -> InstructMoveError:
    return InstructMoveError(
        f"{path} is not a report's own, or has been edited; move it, or choose another --out"
    )
