"""Clients for policy servers. Importing this loads no protocol."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from instructmove_ros.policies.remote.address import DEFAULT_PORTS, Address

if TYPE_CHECKING:
    from instructmove_ros.policies.remote.base import RemoteClient
    from instructmove_ros.robot.embodiment import Robot

SCHEMES = tuple(DEFAULT_PORTS)
_LINKS = {
    "openpi": "OpenpiClient",
    "groot": "GrootClient",
    "roboorchard": "RoboOrchardClient",
    "robofollow": "RoboFollowClient",
}


def check_url(url: str) -> str:
    """The URL in lower case and with its port. Nothing is connected to."""
    return str(Address.parse(url))


def open_link(url: str, robot: "Robot", layout: str = "") -> "RemoteClient":
    """A link that is not yet connected. `layout` is a preset's name or a YAML file."""
    address = Address.parse(url)
    link = resolve_name(f"{__name__}.{address.scheme}:{_LINKS[address.scheme]}")
    return link(address, robot, layout.strip())
