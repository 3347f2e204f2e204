"""Where a policy server is."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from instructmove_ros.errors import InstructMoveError, choose

DEFAULT_PORTS = {"openpi": 8000, "groot": 5555, "roboorchard": 8765, "robofollow": 8999}
KEY_VARIABLE = "INSTRUCTMOVE_POLICY_KEY"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> Self:
        """No error repeats the URL, which may hold a key."""
        name, _, rest = url.strip().partition("://")
        if re.search(r"[@?#]", url):
            raise InstructMoveError(
                f"a policy's URL takes no user, key or query; put an API key in {KEY_VARIABLE}"
            )
        scheme = choose("policy protocol", name, DEFAULT_PORTS)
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
        return cls(scheme, host, port or DEFAULT_PORTS[scheme])

    @property
    def is_local(self) -> bool:
        """Whether it means another server on each machine."""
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
