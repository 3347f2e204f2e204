"""A policy's fingerprint: digests by which two loads of it are shown to be the same."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from instructmove_ros.errors import PolicyError
from instructmove_ros.utils.schema import StrictModel

_LENGTH = 16
_Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{0,64}$", exclude_if=lambda digest: not digest)]


class Fingerprint(StrictModel):
    """Digests that identify a policy. `handshake` stands in if a server reports no others."""

    code: _Digest = ""
    arguments: _Digest = ""
    weights: _Digest = ""
    handshake: _Digest = ""
    manifest: _Digest = ""

    @property
    def is_conclusive(self) -> bool:
        """Whether equal fingerprints mean one policy. Two checkpoints may share a handshake."""
        return bool(self.weights)

    def differences(self, other: Self) -> str:
        """What has changed, such as `weights 1a2b, and now 3c4d`; empty if nothing has."""
        return "; ".join(
            f"{part} {old or 'none'}, and now {getattr(other, part) or 'none'}"
            for part, old in self
            if old != getattr(other, part)
        )


class PolicyChangedError(PolicyError):
    """The policy is not the one that played a folder's earlier trials."""


def digest(value: object) -> str:
    """A short hash of plain values. The order of a map's keys does not count."""
    return hashlib.sha256(ascii(_plain(value)).encode()).hexdigest()[:_LENGTH]


def file_digests(files: Iterable[Path]) -> list[tuple[str, str]]:
    """Each file's name and hash. Its folder is left out, since a policy may lie anywhere."""
    found = set()
    for file in files:
        with file.open("rb") as opened:
            found.add((file.name, hashlib.file_digest(opened, "sha256").hexdigest()))
    return sorted(found)


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return sorted(ascii((key, _plain(item))) for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # An array's text leaves out its middle and its last digits.
    return value.tolist() if hasattr(value, "tolist") else value


def refuse_changed(name: str, earlier: Fingerprint, now: Fingerprint, folder: Path) -> None:
    if changes := earlier.differences(now):
        raise PolicyChangedError(
            f"policy {name} has changed since it played in {folder} ({changes}); "
            "restore it, or choose another folder"
        )
