"""From what a user types as `policy` to the agent that it stands for."""

import re

from instructmove_ros.errors import unknown
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.scripted import SCRIPTS, Scripted
from instructmove_ros.policies.user import UserPolicy
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits


def policy_name(text: str) -> str:
    """The name as results record it."""
    name = text.strip()
    if name.lower() in SCRIPTS:
        return name.lower()
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return name
    raise unknown("policy", text, [*SCRIPTS, "package.module:Class"])


def load_agent(text: str, robot: Robot, limits: Limits, lag: float = 0) -> Agent:
    name = policy_name(text)
    return Scripted(SCRIPTS[name], limits, lag=lag) if name in SCRIPTS else UserPolicy(name, robot)
