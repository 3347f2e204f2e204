"""Runs CoACD in a process of its own, which a timeout or Ctrl-C can stop, and caches its work."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.utils.files import open_atomic

_TIMEOUT = 600  # Seconds.

# A far shorter search than CoACD's default, which takes minutes.
_SETTINGS = {
    "threshold": 0.05,
    "resolution": 1000,
    "mcts_nodes": 8,
    "mcts_iterations": 30,
    "mcts_max_depth": 2,
    "merge": False,
}


def decompose(vertices: Array, faces: Array, cache: Path) -> list[Array]:
    """The vertices of each convex part."""
    content = vertices.round(3).tobytes() + faces.tobytes() + repr(_SETTINGS).encode()
    cached = cache / f"{hashlib.sha256(content).hexdigest()}.npz"
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
        return _read(cached)
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "mesh.npz")
        np.savez(exchange, vertices, faces)
        try:
            command = [sys.executable, "-P", "-m", __name__, str(exchange)]
            subprocess.run(command, capture_output=True, check=True, timeout=_TIMEOUT)
        except subprocess.SubprocessError as error:
            ending = "ran out of time" if isinstance(error, subprocess.TimeoutExpired) else "failed"
            raise InstructMoveError(
                f"convex decomposition {ending}; mend the mesh, or pass --convex to use its hull"
            ) from None
        cache.mkdir(exist_ok=True)
        with open_atomic(cached) as file:
            file.write(exchange.read_bytes())
    return _read(cached)


def _read(path: Path) -> list[Array]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return list(arrays.values())


if __name__ == "__main__":
    import coacd

    parts = coacd.run_coacd(coacd.Mesh(*_read(Path(sys.argv[1]))), **_SETTINGS)
    np.savez(sys.argv[1], *(vertices for vertices, _ in parts))
