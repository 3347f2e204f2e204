"""Refuses a policy's module that has been edited, but not reloaded, since an earlier call.

Its fingerprint is read from its files, and would be that of code which did not play.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.policy_entry import fields_of, split_policies
from instructmove_ros.policies.lerobot.checkpoint import PREFIX
from instructmove_ros.policies.loading import is_local, policy_name
from instructmove_ros.utils.source_files import source_files

_played: dict[Path, tuple[ModuleSpec, bytes]] = {}
"""Each file's text, and its module's spec, which a reload replaces."""


@contextmanager
def unedited(names: Iterable[str]) -> Iterator[None]:
    """`names` are as they would follow `--policy`."""
    policies = [fields_of(each)["policy"] for name in names for each in split_policies(name)]
    modules = {policy.partition(":")[0] for policy in policies if _is_class(policy)}
    for file, spec in _imported(modules):
        if file in _played and _played[file][0] is spec and _played[file][1] != file.read_bytes():
            raise InstructMoveError(
                f"{file} has changed since it was imported; run importlib.reload on {spec.name}, "
                "or start Python again"
            )
    try:
        yield
    finally:
        for file, spec in _imported(modules):
            if file not in _played or _played[file][0] is not spec:
                _played[file] = spec, file.read_bytes()


def _is_class(policy: str) -> bool:
    return is_local(name := policy_name(policy)) and not name.startswith(PREFIX)


def _imported(names: set[str]) -> Iterator[tuple[Path, ModuleSpec]]:
    """The files of these modules and of those that they import, as far as they are loaded."""
    specs = [getattr(module, "__dict__", {}).get("__spec__") for module in [*sys.modules.values()]]
    by_file = {spec.origin: spec for spec in specs if isinstance(spec, ModuleSpec) and spec.origin}
    for name in names & sys.modules.keys():
        own = getattr(sys.modules[name], "__file__", None)
        files = source_files(name, Path(own)) if own and Path(own).is_file() else ()
        yield from ((file, by_file[str(file)]) for file in files if str(file) in by_file)
