"""Trains the reference policy on the examples that `prepare.py` wrote."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from examples.reference_policy.controller import Controller
from examples.reference_policy.encoder import Encoder
from examples.reference_policy.networks import MANIFEST, Networks
from examples.reference_policy.patches import Patches
from examples.reference_policy.pose_scorer import PoseScorer
from examples.reference_policy.selector import Chosen, Scenes, Selector

Columns = dict[str, Tensor]
Loss = Callable[[Tensor], Tensor]
"""From the indices of a batch."""


def fit_selector(selector: Selector, columns: Columns, words: Sequence[Tensor]) -> None:
    crops = columns["crops"].float()
    selector.mean_word = torch.cat(list(words)).unique(dim=0).mean(dim=0)
    selector.mean_crop = crops[crops.any(dim=-1)].mean(dim=0)

    def loss(batch: Tensor) -> Tensor:
        sentences = nn.utils.rnn.pad_sequence([words[each] for each in batch], batch_first=True)
        scenes = Scenes(
            sentences, crops[batch], columns["traits"][batch], columns["centers"][batch]
        )
        total: Tensor = selector(scenes).loss(Chosen(*(columns[n][batch] for n in Chosen._fields)))
        return total

    _fit(selector, loss, len(words), epochs=30, most=3000, batch_size=32, rate=0.005, decay=0.1)


def fit_scorer(scorer: PoseScorer, columns: Columns) -> None:
    def loss(batch: Tensor) -> Tensor:
        heights = _blurred(columns["heights"][batch].float())
        patches = Patches(heights, columns["middles"][batch], columns["context"][batch])
        return scorer.loss(patches, columns["truths"][batch])

    count = len(columns["truths"])
    _fit(scorer, loss, count, epochs=40, most=8000, batch_size=32, rate=0.003, decay=0.1)


def fit_controller(controller: Controller, columns: Columns) -> None:
    def loss(batch: Tensor) -> Tensor:
        return controller.loss(columns["inputs"][batch], columns["outputs"][batch])

    count = len(columns["inputs"])
    _fit(controller, loss, count, epochs=50, most=20000, batch_size=256, rate=0.003, decay=0.05)


def _blurred(heights: Tensor) -> Tensor:
    """As a real camera might have measured them: some have soft edges, holes and noise."""
    severity = (2 * torch.rand(len(heights), 1, 1, 1) - 1).clamp(min=0)
    soft = nn.functional.avg_pool2d(heights, 3, stride=1, padding=1)
    noisy = heights.lerp(soft, severity) + 0.002 * severity * torch.randn_like(heights) * (soft > 0)
    return noisy.clamp(min=0) * (torch.rand_like(heights) > 0.15 * severity)


def _fit(
    network: nn.Module,
    loss: Loss,
    count: int,
    *,
    epochs: float,
    most: int,
    batch_size: int,
    rate: float,
    decay: float,
) -> None:
    """Takes `most` steps, or fewer if they make these epochs."""
    steps = int(np.clip(epochs * count / batch_size, 10, most))
    optimizer = torch.optim.AdamW(network.train().parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.15)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        value = loss(torch.randint(count, (batch_size,)))
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        schedule.step()
        losses.append(value.item())
    network.eval()
    last = np.mean(losses[-steps // 10 :])
    print(f"{type(network).__name__}: loss {last:.3f} after {steps} steps", flush=True)


def read_columns(files: Sequence[Path], network: str) -> Columns:
    found: dict[str, list[Tensor]] = {}
    for path in files:
        with safe_open(path, "pt") as file:
            for owner, name in (key.split(".") for key in list(file.keys())):
                if owner == network:
                    found.setdefault(name, []).append(file.get_tensor(f"{owner}.{name}"))
    return {name: torch.cat(parts) for name, parts in found.items()}


def read_text(path: Path, key: str) -> str:
    with safe_open(path, "pt") as file:
        return str(file.metadata()[key])


def fitted(files: Sequence[Path], out: Path, name: str) -> dict[str, Tensor]:
    """The weights of one of the networks. The selector's words go into `out`."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network, columns = Networks().get_submodule(name), read_columns(files, name)
    if isinstance(network, Selector):
        texts = [each for path in files for each in json.loads(read_text(path, "instructions"))]
        encoder = Encoder()
        fit_selector(network, columns, [encoder.words(text) for text in texts])
        encoder.save(out)
    elif isinstance(network, Controller):
        fit_controller(network, columns)
    elif isinstance(network, PoseScorer) and columns:  # Picks alone have no release.
        fit_scorer(network, columns)
    return network.state_dict()


def train(files: Sequence[Path], out: Path, workers: int) -> None:
    manifest, networks = read_text(files[-1], "manifest"), Networks()
    names = [name for name, _ in networks.named_children()]
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for name, weights in zip(names, pool.map(partial(fitted, files, out), names), strict=True):
            networks.get_submodule(name).load_state_dict(weights)
    networks.save(out)
    (out / MANIFEST).write_text(manifest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, nargs="+", help="one named twice counts twice")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the weights")
    parser.add_argument("--workers", type=int, default=1, help="processes")
    arguments = parser.parse_args()
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
        train(arguments.examples, arguments.out, max(arguments.workers, 1))
    except (SafetensorError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
