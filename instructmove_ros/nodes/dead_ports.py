"""Marks the shared-memory ports of killed nodes as broken, where Fast DDS 2.14 would not.

Fast DDS notices a dead reader only if that was waiting for a message or processing one. If it was
killed between the two, whoever had been sending to it, such as realsense-ros, goes on filling its
old port. The next node to get that port's number is then matched, and never gets a message.
"""

import fcntl
import mmap
import struct
from contextlib import suppress
from pathlib import Path

_LAYOUT = b"port_node_abi5"
# In Fast DDS's `PortNode`, `port_id` and `num_listeners` come first, and four other numbers follow.
_HEAD, _FLAGS_OFFSET, _IS_PORT_OK = struct.Struct("=II"), 24, 1


def mark_dead_ports() -> None:
    """Clears the flag that Fast DDS's own watchdog would, so that each sender opens a new port."""
    for lock in Path("/dev/shm").glob("fastrtps_port[0-9]*_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        # The segment first, so that one which is replaced meanwhile is never taken for dead.
        with suppress(OSError, ValueError), segment.open("r+b") as file, lock.open() as owner:
            fcntl.flock(owner, fcntl.LOCK_SH | fcntl.LOCK_NB)  # It fails while the reader lives.
            with mmap.mmap(file.fileno(), 0) as memory:
                head = memory.find(_HEAD.pack(int(segment.name.removeprefix("fastrtps_port")), 1))
                if head >= 0 and memory.find(_LAYOUT) >= 0:
                    memory[head + _FLAGS_OFFSET] &= ~_IS_PORT_OK
