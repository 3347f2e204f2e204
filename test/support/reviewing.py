"""Run folders to review, whose episodes all share one recording, and a server for them."""

import json
import shutil
from contextlib import closing, contextmanager

from instructmove_ros.data.recording.recovery import stored_result
from instructmove_ros.evaluation.review.routes import review_routes
from instructmove_ros.rig.console.local_server import LocalServer
from support.reports import run_folder

FAILED = {
    "success": False,
    "strict": {"reach_pick": True, "lift_pick": True, "reach_place": False, "place": False},
    "failure": "drop",
}
POLICIES = ("alpha-net", "beta-net")


def recorded_folder(path, recording, changes, **settings):
    """One episode for each dictionary of changes to the recording's own result."""
    stored = stored_result(recording)
    results = [
        stored.model_copy(update={"seed": seed} | fields).recorded()
        for seed, fields in enumerate(changes)
    ]
    (path / "episodes").mkdir(parents=True)
    for result in results:
        shutil.copy(recording, path / result.episode)
    return run_folder(path, results, **settings)


def collection(path, recording, instructions=("lift the pear", "stack the cups", "wave")):
    take = {"policy": "teleop/piper", "stop_reason": "kept"}
    changes = [take | {"instruction": words} for words in instructions]
    return recorded_folder(path, recording, changes, mode="teleop")


def trials(path, recording, count=4, **settings):
    """The odd ones are the second policy's, and fail."""
    changes = [
        {"policy": POLICIES[n % 2], "stop_reason": "decided", "instruction": f"task number {n}"}
        | (FAILED | {"problems": (f"was cut short: {POLICIES[1]} hung",)} if n % 2 else {})
        for n in range(count)
    ]
    usual = {"tasks": ["place_a2b"], "episodes": count}
    return recorded_folder(path, recording, changes, **usual | settings)


def plan_share(path, recording, left):
    settings = {"plan": "digest", "backend": "sim", "backends": ["sim"], "trials": 4 + left}
    return trials(path / "sim", recording, policy=", ".join(POLICIES), **settings)


def audit_of(folder):
    return json.loads((folder / "audit.json").read_text())["trials"]


@contextmanager
def served(folder, **options):
    routes = review_routes(folder, **{"beside_rig": False} | options)
    with closing(LocalServer([routes], 0, "review page", "--port")) as server:
        yield f"{server.url}review/"
