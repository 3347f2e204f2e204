"""Trains the reference policy on exports."""

import argparse
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from examples.reference_policy.controller import Controller
from examples.reference_policy.dataset import MANIFEST, DatasetError, episodes_of
from examples.reference_policy.encoder import Encoder
from examples.reference_policy.height_map import Array
from examples.reference_policy.labels import Chosen, Examples
from examples.reference_policy.networks import Networks
from examples.reference_policy.pose_scorer import Patches, PoseScorer
from examples.reference_policy.selector import Scenes, Selector

Loss = Callable[[Tensor], Tensor]
"""From the indices of a batch."""


def train(examples: Examples) -> Networks:
    torch.manual_seed(0)
    networks = Networks()
    fit_selector(networks.selector, examples.choices, epochs=40)
    fit_scorer(networks.grasp, examples.grasps, epochs=40)
    fit_scorer(networks.release, examples.releases, epochs=50)
    fit_controller(networks.controller, examples.motions, epochs=120)
    return networks.eval()


def fit_selector(
    selector: Selector, choices: Sequence[tuple[Scenes, Chosen]], epochs: float
) -> None:
    scenes = Scenes.joined([scene for scene, _ in choices])
    labels = torch.tensor([chosen for _, chosen in choices])
    selector.mean_word = scenes.words[scenes.words.any(dim=-1)].unique(dim=0).mean(dim=0)
    selector.mean_crop = scenes.crops[scenes.crops.any(dim=-1)].mean(dim=0)
    binary = nn.functional.binary_cross_entropy_with_logits

    def loss(batch: Tensor) -> Tensor:
        choice = selector(Scenes(*(column[batch] for column in scenes)))
        pick, place, is_right_arm = labels[batch].T
        placed = nn.functional.cross_entropy(choice.place, place, ignore_index=-1, reduction="none")
        total: Tensor = nn.functional.cross_entropy(choice.pick, pick) + placed.mean()
        total += binary(choice.is_right_arm.gather(1, pick[:, None])[:, 0], is_right_arm.float())
        return total + binary(choice.is_placed, (place >= 0).float())

    _fit(selector, loss, len(choices), epochs, batch_size=32, rate=0.005, decay=0.1)


def fit_scorer(scorer: PoseScorer, poses: Sequence[tuple[Patches, Tensor]], epochs: float) -> None:
    if not poses:
        return
    patches = Patches.joined([patch for patch, _ in poses])
    truths = torch.stack([truth for _, truth in poses])

    def loss(batch: Tensor) -> Tensor:
        some = Patches(*(column[batch] for column in patches))
        return scorer.loss(some._replace(heights=_blurred(some.heights)), truths[batch])

    _fit(scorer, loss, len(poses), epochs, batch_size=32, rate=0.003, decay=0.1)


def fit_controller(
    controller: Controller, motions: Sequence[tuple[Array, Array]], epochs: float
) -> None:
    inputs, outputs = (torch.from_numpy(np.stack(column)) for column in zip(*motions, strict=True))

    def loss(batch: Tensor) -> Tensor:
        return controller.loss(
            inputs[batch] + 0.02 * torch.randn_like(inputs[batch]), outputs[batch]
        )

    _fit(controller, loss, len(motions), epochs, batch_size=256, rate=0.003, decay=0.05)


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
    epochs: float,
    *,
    batch_size: int,
    rate: float,
    decay: float,
) -> None:
    steps = max(round(epochs * count / batch_size), 10)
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


def read_examples(export: Path) -> Examples:
    examples, encoder, count = Examples(), Encoder(), 0
    for count, episode in enumerate(episodes_of(export), 1):
        examples.add(episode, encoder)
        if count % 100 == 0:
            print(f"Read {count} episodes", flush=True)
    if not examples.choices:
        raise DatasetError("no episode grasps an object that the cameras show")
    print(f"Learning from {len(examples.choices)} of {count} episodes", flush=True)
    return examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("weights", type=Path, help="the folder to write")
    arguments = parser.parse_args()
    try:
        arguments.weights.mkdir(parents=True, exist_ok=True)
        train(read_examples(arguments.export)).save(arguments.weights)
        shutil.copy(arguments.export / MANIFEST, arguments.weights)
    except (DatasetError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
