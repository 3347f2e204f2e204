"""Loads the agent that a user names as `policy`: a script, a server, a checkpoint or a class."""

import os
import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.policies import remote
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.lerobot.checkpoint import PREFIX
from instructmove_ros.policies.lerobot.client import LerobotClient
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.object_proxy import ProxyClient, is_object_policy
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import PolicyClient
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits

MAX_NAME = 60
_DEFAULT_OPTIONS = PolicyOptions()


def _printable(name: str) -> str:
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise ValueError("a name must be one line of printable text")
    return unicodedata.normalize("NFC", name)


DisplayName = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME), AfterValidator(_printable)
]
"""What a user calls a policy."""


def policy_name(text: str) -> str:
    """Checks a typed policy, and returns it in the form that a run stores."""
    name = text.strip()
    if name.lower() in SCRIPTS:
        return name.lower()
    if name.lower().startswith(PREFIX):
        path = _printable(name[len(PREFIX) :].strip())
        if not path or "://" in name:
            raise InstructMoveError(
                f"{PREFIX} takes a folder or a Hub id, as in {PREFIX}outputs/act"
            )
        return PREFIX + os.path.normpath(path)
    if is_server(name):
        return remote.check_url(name)
    if re.fullmatch(r"[\w.]+:[A-Za-z_][\w.]*", name):
        return name
    servers = (f"{scheme}://HOST:PORT" for scheme in remote.SCHEMES)
    raise unknown("policy", text, [*SCRIPTS, *servers, f"{PREFIX}PATH", "package.module:Class"])


def is_server(policy: str) -> bool:
    return "://" in policy


def is_local(policy: str) -> bool:
    """Whether it is a class or a checkpoint, which is loaded into this process."""
    return policy not in SCRIPTS and not is_server(policy)


def check_arguments(policy: str, options: PolicyOptions) -> None:
    if options.policy_args and not is_local(policy):
        raise InstructMoveError(
            f"policy {policy} takes no arguments; they are for a class or a lerobot checkpoint"
        )


def local_client(policy: str, robot: Robot, options: PolicyOptions) -> LocalClient:
    """A client for a class or a checkpoint, not yet connected."""
    if is_object_policy(policy):
        return ProxyClient(policy, robot)
    if policy.startswith(PREFIX):
        return LerobotClient(policy, robot, options.policy_args, options.manifest)
    return LocalClient(policy, robot, options.policy_args)


def load_agent(
    text: str,
    robot: Robot,
    limits: Limits,
    lag: float = 0,
    options: PolicyOptions = _DEFAULT_OPTIONS,
    *,
    real_time: bool = False,
    planner: str = "builtin",
    image_size: tuple[int, int] | None = None,
) -> Agent:
    """Loads a policy. `lag` and `planner` are for built-in ones, and the other options not."""
    name = policy_name(text)
    if name in SCRIPTS:
        plan = load_planner(planner, robot)
        return ScriptedAgent(SCRIPTS[name], limits, lag=lag, planner=plan, robot=robot)
    if is_server(name):
        client: PolicyClient = remote.remote_client(name, robot, options.layout)
    else:
        client = local_client(name, robot, options)
    return Executor(
        name, client, robot, limits, options, real_time=real_time, image_size=image_size
    )
