"""Refuses options that none of a job's policies would use."""

from collections import defaultdict
from collections.abc import Iterable

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.loading import is_server
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.scripted.agents import SCRIPTS

_OF_MODELS = ("manifest", "execution", "horizon", "latency")
"""The options that mean nothing to a built-in policy. The rest are checks, which it passes."""


def refuse_unused(played: Iterable[tuple[str, PolicyOptions]]) -> None:
    """Refuses an option's value, unless at least one of the policies that have it would use it."""
    sharing = defaultdict(set)
    for policy, options in played:
        for name in ("layout", *_OF_MODELS):
            if (value := getattr(options, name)) != getattr(PolicyOptions(), name):
                sharing[name, value].add(policy)
    for (name, _), policies in sharing.items():
        if name == "layout" and not any(map(is_server, policies)):
            raise InstructMoveError(
                "a layout names a server's keys; name a server, or leave it out"
            )
        if policies <= SCRIPTS.keys():
            raise InstructMoveError(
                f"a built-in policy has no {name}, since it acts from the poses at each step; "
                "leave that out"
            )
