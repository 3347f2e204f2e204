"""A policy as a plan holds it: with a name, and options of its own."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.lerobot.checkpoint import PREFIX, checkpoints_in
from instructmove_ros.policies.loading import (
    MAX_NAME,
    DisplayName,
    check_arguments,
    is_local,
    policy_name,
)
from instructmove_ros.policies.options import PolicyOptions


class PolicyEntry(PolicyOptions):
    """One policy of a plan, with its options. It may be typed as `POLICY` or `NAME=POLICY`."""

    policy: Annotated[str, AfterValidator(policy_name)]
    name: DisplayName = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return fields_of(data) if isinstance(data, str) else data

    @model_validator(mode="after")
    def _takes_its_arguments(self) -> Self:
        check_arguments(self.policy, self)
        return self

    @property
    def label(self) -> str:
        """What results call it."""
        return self.name or self.policy


def fields_of(text: str) -> dict[str, Any]:
    # An `=` in a URL's query or in a path must not make a key part of a name.
    name = re.split(f"://|{PREFIX}", text, flags=re.IGNORECASE)[0].rpartition("=")[0]
    return {"name": name.strip(), "policy": text.removeprefix(f"{name}=").strip()}


def entries_of(
    policies: Sequence[str], names: Sequence[str], arguments: Sequence[str]
) -> list[dict[str, Any]]:
    """Entries from the command line. Names go in order, and arguments to all that take any."""
    entries = [fields_of(text) for each in policies for text in split_policies(each)]
    if names and len(names) != len(entries):
        raise InstructMoveError(
            f"there are {len(entries)} policies and {len(names)} of --name; "
            "name each in order, or write --policy NAME=POLICY"
        )
    for entry, name in zip(entries, map(str.strip, names), strict=False):
        if entry["name"] not in ("", name):
            raise InstructMoveError(
                f"--policy calls it {entry['name']!r}, and --name {name!r}; give one name"
            )
        entry["name"] = name
    takers = [entry for entry in entries if is_local(policy_name(entry["policy"]))]
    for entry in (takers or entries) if arguments else ():  # With no taker, each refuses them.
        entry["policy_args"] = list(arguments)
    return entries


def split_policies(text: str) -> list[str]:
    """Splits a list of policies at commas, unless they are part of a folder's name."""
    path = _path_in(fields_of(text)["policy"])
    if path and os.path.isdir(path):  # noqa: PTH112  It is false for a name that is too long.
        return [text]
    return [each for each in text.split(",") if each.strip()] or [text]


def with_checkpoints(entry: dict[str, Any], start: Path | None = None) -> list[dict[str, Any]]:
    """A training folder becomes each of its checkpoints, named `NAME@STEP`.

    With `start`, a folder is looked for from there, and its path made absolute.
    """
    path = _path_in(str(entry.get("policy", "")))
    if path is None or not os.path.isdir(folder := (start or Path()) / path):  # noqa: PTH112
        return [entry]
    folder = folder.resolve() if start else folder
    steps, whole = checkpoints_in(folder), folder.resolve()
    if not steps:
        return [entry | {"policy": f"{PREFIX}{folder}"}] if start else [entry]
    name = entry.get("name") or (whole.parent if whole.name == "checkpoints" else whole).name
    name = str(name).strip()[: MAX_NAME - len(f"@{max(steps)}")]
    return [entry | {"name": f"{name}@{n}", "policy": f"{PREFIX}{at}"} for n, at in steps.items()]


def _path_in(policy: str) -> Path | None:
    prefix, path = policy.strip()[: len(PREFIX)], policy.strip()[len(PREFIX) :].strip()
    return Path(path).expanduser() if prefix.lower() == PREFIX and path else None
