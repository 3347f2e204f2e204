"""From what a user types as `policy` to the agent that it stands for."""

import re

from instructmove_ros.errors import unknown
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.policies import remote
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.scripted import SCRIPTS, Scripted
from instructmove_ros.policies.user import ClassLink
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits

_USUAL = PolicyOptions()


def policy_name(text: str) -> str:
    """The name as results record it."""
    name = text.strip()
    if name.lower() in SCRIPTS:
        return name.lower()
    if "://" in name:
        return remote.check_url(name)
    if re.fullmatch(r"[\w.]+:[A-Za-z_][\w.]*", name):
        return name
    servers = (f"{scheme}://HOST:PORT" for scheme in remote.SCHEMES)
    raise unknown("policy", text, [*SCRIPTS, *servers, "package.module:Class"])


def load_agent(
    text: str,
    robot: Robot,
    limits: Limits,
    lag: float = 0,
    options: PolicyOptions = _USUAL,
    *,
    real_time: bool = False,
    planner: str = "builtin",
) -> Agent:
    """`lag` and `planner` are for the built-in policies, and `options` for all others."""
    name = policy_name(text)
    if name in SCRIPTS:
        return Scripted(SCRIPTS[name], limits, 0, lag, load_planner(planner, robot), robot=robot)
    link = (
        remote.open_link(name, robot, options.layout) if "://" in name else ClassLink(name, robot)
    )
    return Executor(name, link, robot, limits, options, real_time=real_time)
