"""The protocols of policy servers, and their URLs."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from instructmove_ros.errors import InstructMoveError, choose

PROTOCOLS = {
    "openpi": (8000, "openpi:OpenpiClient"),
    "groot": (5555, "groot:GrootClient"),
    "roboorchard": (8765, "roboorchard:RoboOrchardClient"),
    "robofollow": (8999, "robofollow:RoboFollowClient"),
}
"""By URL scheme, the default port and the client's class. A new protocol adds its row here."""
KEY_VARIABLE = "INSTRUCTMOVE_POLICY_KEY"


@dataclass(frozen=True)
class Address:
    """A policy server's URL, in its parts."""

    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> Self:
        """Checks and splits a URL. No error repeats it, since it may hold a key."""
        name, _, rest = url.strip().partition("://")
        if re.search(r"[@?#]", url):
            raise InstructMoveError(
                f"a policy's URL takes no user, key or query; put an API key in {KEY_VARIABLE}"
            )
        scheme = choose("policy protocol", name, PROTOCOLS)
        try:
            parts = urlsplit(f"//{rest}")
            host, port = parts.hostname or "", parts.port
            host.encode("idna")
            plain = re.fullmatch(r"([\w.-]+|\[[\w:.%-]+\])(:\d+)?/?", rest) and port != 0
        except ValueError:
            plain = False
        if not plain:
            raise InstructMoveError(
                f"a policy's URL is {scheme}://HOST:PORT, with a port from 1 to 65535, "
                "no path, and an IPv6 address in brackets"
            )
        return cls(scheme, host, port or PROTOCOLS[scheme][0])

    @property
    def is_local(self) -> bool:
        """Whether the host is this machine, so that it means another server on each machine."""
        try:
            number = ip_address(self.host)
        except ValueError:
            return self.host == "localhost"
        # Servers print 0.0.0.0 as their address, and a connection to it stays on the machine.
        return number.is_loopback or number.is_unspecified

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"
