"""The manual's task and category, from a package outside ours, through a run and what follows."""

import json
import shutil
from urllib.request import urlopen

import pytest

from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from support.commands import instructmove, results_in
from support.lab_modules import manual_example, work_in, write_module
from support.reviewing import served

TASK = "my_lab.tasks:pick_alike"
TRACE = "\nopen('imported', 'a').close()\n"
RUN = "evaluate", "--task", TASK, "--episodes", 1, "--no-baseline", "--resolution", "64x48"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    lab = tmp_path_factory.mktemp("lab")
    (lab / "my_lab").mkdir()
    (lab / "my_lab/__init__.py").write_text(TRACE)
    (lab / "my_lab/objects.py").write_text(manual_example("An object category"))
    things = 'pool.draw(1, like=lambda t: t.category == "spool") + pool.draw(1)'
    task = manual_example("A task").replace('pool.lookalikes(3, "color")', things)
    (lab / "my_lab/tasks.py").write_text("from my_lab.objects import spool\n" + task)
    instructmove(*RUN, "--record", "--quality", "fast", "--out", "run", cwd=lab)
    (lab / "imported").unlink()
    return lab


@pytest.fixture
def lab(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "lab")


def test_what_is_stored_imports_nothing(lab, monkeypatch):
    (result,) = results_in(lab / "run")
    assert (result["task"], result["success"]) == (TASK, True)
    file = "run/" + result["episode"]
    assert file == "run/episodes/my_lab-tasks-pick_alike-100000.mcap"
    for words in ("report", "run"), ("judge", file), ("inspect", file), ("entropy", "run", file):
        instructmove(*words, cwd=lab)
    wanted = "--task", TASK, "--include", "trials", "--format", "aloha-hdf5"
    instructmove("export", "run", *wanted, "--out", "set", cwd=lab)
    assert f"--task {TASK}" in (lab / "set/README.md").read_text()
    refused = instructmove("replay", file, status=2, cwd=lab).stderr
    assert "made by the module my_lab.tasks" in refused
    with served(work_in(lab, monkeypatch) / "run") as url, urlopen(f"{url}episodes") as answer:
        assert TASK in answer.read().decode()
    assert not (lab / "imported").exists()


def test_changed_code_is_neither_resumed_nor_pooled(lab):
    with (lab / "my_lab/objects.py").open("a") as file:
        file.write("SIZE = 2\n")
    words = *RUN, "--record", "--quality", "fast", "--out", "run"
    assert f"the code of {TASK} has changed" in instructmove(*words, status=2, cwd=lab).stderr

    (result,) = results_in(shutil.copytree(lab / "run", lab / "later"))
    for code, groups in (result["task_code"], [2]), ("0" * 16, [1, 1]):
        later = result | {"seed": 100_001, "task_code": code}
        (lab / "later/results.jsonl").write_text(json.dumps(later) + "\n")
        instructmove("report", "run", "later", "--out", "both", cwd=lab)
        summary = json.loads((lab / "both/summary.json").read_text())
        assert [task["episodes"] for task in summary["tasks"]] == groups
    assert "counted apart" in summary["notices"][0]


def test_a_collection_refuses_changed_code(tmp_path, monkeypatch):
    lab = work_in(tmp_path, monkeypatch)
    task = write_module(lab, manual_example("A task")) + ":pick_alike"
    objects = write_module(lab, manual_example("An object category"))
    given = {"backend": "sim", "leader": "keyboard", "episodes": 1, "tasks": (task,)}
    settings = CollectionConfig(**given, objects=f"built-in,{objects}").settings
    for name in task, objects:
        earlier = settings | {"code": settings["code"] | {name: "0" * 16}}
        (lab / "run.json").write_text(json.dumps(earlier))
        with pytest.raises(InstructMoveError, match=f"the code of {name} has changed"):
            ResultsFolder(lab, settings)
