"""Checks a run folder after the faults, and the memory that the nodes took."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader
from scipy.stats import theilslopes

_STREAMS = [f"/{arm}/joint_states" for arm in ("left", "right")] + [
    f"/cameras/{camera}/{kind}"
    for camera in ("overhead", "left_wrist", "right_wrist")
    for kind in ("color/image_raw/compressed", "aligned_depth_to_color/image_raw")
]
_LONGEST_GAP = 0.5  # Seconds, as the manual promises of an episode that is not damaged.
_EMPTY = 4096  # Bytes. A file this small was cut before its first message.
_WARM_UP = 60.0

Findings = tuple[str, list[str]]
"""What was looked at, and what is wrong."""


def _instructmove(*words: object) -> str:
    command = [sys.executable, "-m", "instructmove_ros.cli.main", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=3600, check=False)
    return done.stdout + done.stderr


def _read(path: Path) -> tuple[str | None, float]:
    """By rosbags: why it cannot be read whole, if so, and the longest pause of any stream."""
    stamps: dict[str, list[int]] = {topic: [] for topic in (*_STREAMS, "/episode/verdict")}
    try:
        with AnyReader([path]) as reader:
            for connection, stamp, data in reader.messages():
                reader.deserialize(data, connection.msgtype)
                stamps.get(connection.topic, []).append(stamp)
            start = reader.start_time
    except Exception as error:
        return f"{path.name} cannot be read: {error!r}", np.inf
    if not (end := stamps.pop("/episode/verdict")):
        return f"{path.name} has no verdict", np.inf
    times = ([start, *(t for t in each if t < end[0]), end[0]] for each in stamps.values())
    return None, max(np.diff(each).max() for each in times) / 1e9


def results_in(run: Path) -> list[dict]:
    file = run / "results.jsonl"
    return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []


def _key(result: dict) -> tuple[int, int]:
    return result["seed"], result["take"]


def _key_in(name: str) -> tuple[int, int]:
    seed, take = re.search(r"-(\d+)(?:-take(\d+))?(?:\.|$)", name).groups()
    return int(seed), int(take or 1)


def _is_void(result: dict) -> bool:
    return (result["override"] or {}).get("outcome") == "void"


def recovery(run: Path) -> Findings:
    _instructmove("recover", run)
    left, mended = list(run.rglob("*.partial")), sorted(run.rglob("*.recovered*.mcap"))
    wrong = [f"{path.name} was not recovered" for path in left if path.stat().st_size > _EMPTY]
    wrong += filter(None, (_read(path)[0] for path in mended))
    return f"{len(mended)} recovered, {len(left)} with nothing in them", wrong


def episodes(run: Path, export: Path) -> Findings:
    """Those that are not flagged must be whole, and an export must hold exactly those."""
    recorded = [result for result in results_in(run) if result["episode"]]
    sound = [run / r["episode"] for r in recorded if not (r["damaged"] or _is_void(r))]
    inspected, wrong = _instructmove("inspect", run), []
    for path in sound:
        problem, gap = _read(path)
        if problem or gap > _LONGEST_GAP:
            wrong.append(problem or f"{path.name} pauses for {gap:.2f} s, and is not flagged")
        elif f"{path} is whole" not in inspected:
            wrong.append(f"{path.name} fails inspect, and is not flagged")
    options = "--format", "lerobot-v2.1", "--verdict", "all", "--include", "all", "--size", "64x48"
    said = _instructmove("export", run, *options, "--out", export)
    if not sound or len(list(export.rglob("episode_*.parquet"))) != len(sound):
        wrong.append(f"{len(sound)} are sound, but export says: {said.strip()}")
    flagged = len(recorded) - len(sound) + len(list(run.glob("discarded/*")))
    return f"{len(sound)} whole and exported, {flagged} flagged or set aside", wrong


def ledger(run: Path, begun: Iterable[str], seen: set[str], log: str, *, trials: bool) -> Findings:
    """The last episode is left out, since the next launch is what would settle it."""
    results, (*begun, last) = results_in(run), [_key_in(name) for name in begun] or [None]
    keys = Counter(map(_key, results))
    scenes = Counter(result["seed"] for result in results if not _is_void(result))
    wrong = [f"{key} is listed twice" for key, count in (keys + scenes).items() if count > 1]
    lost = (result for result in map(json.loads, seen) if result not in results)
    wrong += [f"the line of {_key(result)} has gone or changed" for result in lost]
    owed = {_key_in(path.name) for path in run.glob("episodes/*.mcap") if "." not in path.stem}
    owed |= set(begun) if trials else set(map(_key_in, re.findall(r"\] (\S+) kept", log)))
    wrong += [f"{key} has no line" for key in sorted(owed - keys.keys() - {last})]
    if trials:
        wrong += [f"seed {n} was skipped" for n in range(max(scenes, default=0)) if n not in scenes]
    return f"{len(results)} lines, {len(begun) + 1} episodes begun", wrong


def slopes(memory: dict[tuple[str, int], list]) -> dict[str, tuple[float, float, float]]:
    """For each node's longest-lived process: minutes watched, megabytes, and megabytes a minute.

    It is the median slope, which the rise and fall within an episode do not move.
    """
    found = {}
    for (name, _), samples in sorted(memory.items(), key=lambda item: len(item[1])):
        times, sizes = np.array(samples).T
        if (warm := times > times[0] + _WARM_UP).sum() > 10:
            minutes, sizes = times[warm] / 60, sizes[warm]
            found[name] = np.ptp(minutes), np.median(sizes), theilslopes(sizes, minutes).slope
    return found
