"""The drawing process. It answers its parent's requests until the parent closes the pipe."""

import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from instructmove_ros.geometry import Array
from sim_bridge.photo.scene import Scene, context


def _draw(
    scene: Scene,
    poses: tuple[Any, ...],
    views: list[dict[str, Any]],
    size: tuple[int, int],
    with_depth: bool,  # noqa: FBT001
) -> list[tuple[Array, ...]]:
    """Colours come before depths, since Filament makes a new swap chain at each change of size."""
    scene.pose(*poses)
    kinds = (scene.color, scene.depth) if with_depth else (scene.color,)
    return list(zip(*([draw(view, size) for view in views] for draw in kinds), strict=True))


def serve(requests: Connection, answers: Connection) -> None:
    scenes: dict[int, Scene] = {}
    context()
    answers.send(None)
    while True:
        closed, key, setup, frame = requests.recv()
        for each in scenes.keys() - {key}:
            scenes[each].hide()
            if each in closed:
                del scenes[each]
        if setup:
            scenes[key] = Scene(*setup)
        answers.send(_draw(scenes[key], *frame))


if __name__ == "__main__":
    # These reach a whole group of processes, and the parent may still have an episode to finish.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    with suppress(EOFError, OSError):
        serve(Connection(int(sys.argv[1]), writable=False), Connection(int(sys.argv[2])))
    os._exit(0)  # Python would free Filament's objects in any order.
