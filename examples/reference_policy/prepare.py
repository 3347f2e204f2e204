"""Reads an export, embeds its crops, and writes the examples that `train.py` learns from."""

import argparse
import json
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.numpy import save_file

from examples.reference_policy.dataset import MANIFEST, DatasetError, Episode, episodes_of
from examples.reference_policy.encoder import Encoder
from examples.reference_policy.height_map import Array
from examples.reference_policy.labels import examples_of

_HALVED = ("grasp.heights", "release.heights", "selector.crops")  # They are most of the file.


def prepare(export: Path, out: Path, workers: int) -> None:
    episodes, instructions = list(episodes_of(export)), []
    columns = defaultdict[str, list[Array]](list)
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for count, found in enumerate(pool.map(_read, episodes), 1):
            instructions += [episodes[count - 1].instruction] if found else []
            for name, rows in found.items():
                columns[name].append(rows)
            if count % 100 == 0:
                print(f"Read {count} of {len(episodes)} episodes", flush=True)
    if not instructions:
        raise DatasetError("no episode handles an object that the cameras show")
    texts = {"instructions": json.dumps(instructions), "manifest": (export / MANIFEST).read_text()}
    partial = out.with_suffix(".partial")
    save_file({name: np.concatenate(rows) for name, rows in columns.items()}, partial, texts)
    partial.replace(out)
    print(f"Wrote the examples of {len(instructions)} of {len(episodes)} episodes to {out}")


def _read(episode: Episode) -> dict[str, Array]:
    found = examples_of(episode, _encoder()).items()
    return {name: np.array(rows, np.float16 if name in _HALVED else None) for name, rows in found}


@cache
def _encoder() -> Encoder:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    return Encoder()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("examples", type=Path, help="the .safetensors file to write")
    parser.add_argument("--workers", type=int, default=1, help="processes")
    arguments = parser.parse_args()
    try:
        arguments.examples.parent.mkdir(parents=True, exist_ok=True)
        prepare(arguments.export, arguments.examples, max(arguments.workers, 1))
    except (DatasetError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
