"""What each lossless encoding of real depth takes, for three 640x480 cameras at 30 Hz."""

import time
from collections.abc import Callable, Sized
from pathlib import Path

import click
import cv2
import lz4.frame
import numpy as np
import zstandard
from real_frames import FOLDER, LAYOUT, read_frames

from instructmove_ros.geometry import Array

FRAME_RATE = 3 * 30
REPEATS = 5


def png(*options: int) -> Callable[[Array], Sized]:
    return lambda depth: cv2.imencode(".png", depth, options)[1]


CODECS: dict[str, Callable[[Array], Sized]] = {
    "LZ4": lambda depth: lz4.frame.compress(depth.tobytes()),
    "zstd, level 1": lambda depth: zstandard.compress(depth.tobytes(), 1),
    "zstd, level 3 (recordings)": lambda depth: zstandard.compress(depth.tobytes()),
    "zstd, level 6": lambda depth: zstandard.compress(depth.tobytes(), 6),
    "PNG, OpenCV's default": png(),
    "PNG, level 3": png(cv2.IMWRITE_PNG_COMPRESSION, 3),
    "PNG, run lengths only": png(
        cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE
    ),
}


def rvl_bytes(depth: Array) -> float:
    """The size under RVL, which stores run lengths and differences in nibbles of 3 bits each."""
    flat = depth.ravel().astype(int)
    steps = np.diff(flat[flat > 0], prepend=0)
    runs = np.diff(np.flatnonzero(np.diff(flat > 0, prepend=-1, append=-1)))
    numbers = np.concatenate([2 * np.abs(steps) - (steps < 0), runs])
    return np.maximum(np.ceil(np.log2(numbers + 1) / 3), 1).sum() / 2


@click.command(help=f"{__doc__}\n\n{LAYOUT}")
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
def main(folders: tuple[Path, ...]) -> None:
    cv2.setNumThreads(1)
    depths = [frame.depth for folder in folders for frame in read_frames(folder, (640, 480))]
    print(f"{len(depths)} frames\n\n| Encoding | MB/s | Cores |\n|---|---|---|")
    for name, encode in CODECS.items():
        began = time.process_time()
        sizes = [len(encode(depth)) for depth in depths * REPEATS]
        cores = FRAME_RATE * (time.process_time() - began) / len(sizes)
        print(f"| {name} | {FRAME_RATE * np.mean(sizes) / 1e6:.1f} | {cores:.2f} |")
    rvl = np.mean([rvl_bytes(depth) for depth in depths])
    print(f"| RVL, computed | {FRAME_RATE * rvl / 1e6:.1f} | |")


if __name__ == "__main__":
    main()
