"""Reads a source's files, within its tree and within limits."""

import hashlib
import os
from pathlib import Path
from xml.etree import ElementTree

from instructmove_ros.errors import InstructMoveError, check_size
from instructmove_ros.objects.spreadsheets import MAX_TEXT_BYTES
from instructmove_ros.utils.files import read_bounded

MAX_FILE_BYTES = 100_000_000
"""The limit for a mesh or a texture."""

_MAX_TOTAL_BYTES = 1_000_000_000


class SourceTree:
    """The folder that one asset's files must lie in. `digest` covers all that has been read."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._total = 0
        self.digest = hashlib.sha256()

    def read(self, path: Path, kind: str, limit: int = MAX_FILE_BYTES) -> bytes:
        if not Path(os.path.realpath(path)).is_relative_to(self._root):
            raise InstructMoveError(
                f"the {kind} {path} is outside {self._root}; copy it in, or import a folder "
                "that holds both"
            )
        if not path.is_file():
            raise InstructMoveError(f"the {kind} {path} is missing; put it back")
        data = read_bounded(path, limit)
        self._total += len(data)
        check_size(f"the asset that uses {path}", self._total, _MAX_TOTAL_BYTES)
        if data.startswith(b"version https://git-lfs"):
            raise InstructMoveError(f"the {kind} {path} is only a pointer; run `git lfs pull`")
        self.digest.update(hashlib.sha256(data).digest())
        return data

    def xml(self, path: Path) -> ElementTree.Element:
        parser = ElementTree.XMLParser(target=_NoDoctype())
        try:
            return ElementTree.fromstring(self.read(path, "file", MAX_TEXT_BYTES), parser)
        except InstructMoveError:
            raise
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InstructMoveError(f"{path} is not valid XML ({error}); mend it") from None


class _NoDoctype(ElementTree.TreeBuilder):
    """Refuses a DOCTYPE, whose entities could expand past the size limit."""

    def doctype(self, *_: object) -> None:
        raise ElementTree.ParseError("a DOCTYPE is not allowed")


def resolve_path(path: Path, reference: str) -> Path:
    """The file that `path` refers to, perhaps with Windows' separators."""
    return path.parent / reference.strip().replace("\\", "/")
