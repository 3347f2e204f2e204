"""Clients for policy servers. Read `base.py` first. Importing this loads no protocol."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from instructmove_ros.policies.remote.address import PROTOCOLS, Address

if TYPE_CHECKING:
    from instructmove_ros.policies.remote.base import RemoteClient
    from instructmove_ros.robot.embodiment import Robot

SCHEMES = tuple(PROTOCOLS)


def check_url(url: str) -> str:
    """Checks a URL, and returns it in lower case and with its port. Nothing is connected to."""
    return str(Address.parse(url))


def remote_client(url: str, robot: "Robot", layout: str = "") -> "RemoteClient":
    """A client for a URL, not yet connected. `layout` is a preset's name or a YAML file."""
    address = Address.parse(url)
    _, client_class = PROTOCOLS[address.scheme]
    return resolve_name(f"{__name__}.{client_class}")(address, robot, layout.strip())
