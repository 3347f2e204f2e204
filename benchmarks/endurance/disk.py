"""A disk in memory that can be filled at once, by shrinking it. It needs a mount namespace."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

_SIZE = 16 << 30
_MARGIN = 16 << 20  # It cannot shrink below its contents, which are growing.


def mount(path: Path, *options: str) -> None:
    words = ["mount", "-t", "tmpfs", "-o", ",".join(options), "tmpfs", path]
    subprocess.run(words, check=True, timeout=30)


class Disk:
    def __init__(self, path: Path) -> None:
        self.path, self._ballast = path, path / "ballast"
        path.mkdir()
        mount(path, f"size={_SIZE}")

    def leave(self, free: int) -> None:
        """With 0, not a byte can be added."""
        mount(self.path, "remount", f"size={shutil.disk_usage(self.path).used + free + _MARGIN}")
        with suppress(OSError):
            self._ballast.write_bytes(bytes(_MARGIN * (1 if free else 2)))

    def make_room(self) -> None:
        self._ballast.unlink(missing_ok=True)
        mount(self.path, "remount", f"size={_SIZE}")
