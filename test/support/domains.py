"""A ROS domain for each test process on this machine, of whichever checkout or user."""

import socket
from contextlib import suppress

# Away from the default domain, where a real rig may be listening, and below the ephemeral ports.
_DOMAINS = range(99, 69, -1)


def claim_domain():
    """A free domain, and a socket that holds it until it is closed or this process ends."""
    claim = socket.socket(socket.AF_UNIX)
    for domain in _DOMAINS:
        with suppress(OSError):
            claim.bind(f"\0instructmove-test-domain-{domain}")
            return domain, claim
    claim.close()
    raise RuntimeError(f"all {len(_DOMAINS)} ROS domains for tests are taken; use fewer workers")
