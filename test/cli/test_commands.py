"""The `instructmove` command, run as a user runs it."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.report.write import write_report
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.summary import Rate
from support.commands import COMMAND, instructmove, results_in
from support.processes import eventually, survivors
from support.scenes import spec_for

POLICIES = """
import numpy as np

class Waver:
    cameras = ["overhead"]

    def reset(self):
        print("reset")

    def act(self, observation):
        image = observation.images["overhead"]
        print(list(observation.images), image.shape, image.std() > 5, observation.instruction)
        return np.tile(observation.state + 0.01, (20, 1))

class Short:
    cameras = ()

    def act(self, observation):
        return [0.0] * 7

class Broken(Short):
    def act(self, observation):
        return 1 / 0

class Silent(Short):
    def act(self, observation):
        pass

class Misplaced(Short):
    cameras = ["head"]
"""


def test_one_worker_and_two_give_the_same_results(tmp_path):
    for workers in (1, 2):
        arguments = ["--task", "place_a2b,pick_category", "--episodes", 3, "--policy", "blind"]
        instructmove("evaluate", *arguments, "--workers", workers, "--out", tmp_path / str(workers))
    for name in ("results.jsonl", "summary.json"):
        assert (tmp_path / "1" / name).read_text() == (tmp_path / "2" / name).read_text()
    results = results_in(tmp_path / "1")
    assert [r["instruction"] for r in results] == [
        spec_for(r["task"], r["seed"]).instruction for r in results
    ]
    assert {
        (r["policy"], r["backend"], r["language"], r["candidates"], r["episode"]) for r in results
    } == {("blind", "sim", "given", 6, None)}


def test_scenes_and_objects_print_json_lines(tmp_path):
    instructmove(
        "scenes", "--task", "place_a2b", "--seed", 1, "--episodes", 2, "--out", tmp_path / "s.jsonl"
    )
    specs = [json.loads(line) for line in (tmp_path / "s.jsonl").read_text().splitlines()]
    assert specs == [spec_for("place_a2b", seed).model_dump(mode="json") for seed in (1, 2)]
    assets = [
        json.loads(line) for line in instructmove("objects", "list", "--json").stdout.splitlines()
    ]
    assert len({asset["category"] for asset in assets}) >= 103
    assert {item["asset"] for item in specs[0]["objects"]} <= {
        a["asset"] for a in assets if a["split"] == "seen"
    }


def test_the_built_in_objects_are_listed_without_the_slow_imports():
    done = instructmove("objects", "list", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "assets in" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"scipy.spatial._qhull", "mujoco", "instructmove_ros.config"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_worker_and_resumes(tmp_path, number):
    arguments = [
        "evaluate",
        "--episodes",
        "10",
        "--no-baseline",
        "--workers",
        "2",
        "--out",
        str(tmp_path),
    ]
    results = tmp_path / "results.jsonl"
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: results.exists() and results.read_text().count("\n") >= 2)
        workers = psutil.Process(process.pid).children()
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert survivors(workers) == []
    with results.open("a") as file:
        file.write('{"format":1,"task":"pick_')
    assert "complete already" not in instructmove(*arguments).stderr
    assert f"{tmp_path} is complete already" in instructmove(*arguments).stderr
    assert [result["seed"] for result in results_in(tmp_path)] == [*range(100_000, 100_010)]


def test_a_folder_that_holds_another_run_is_never_touched(demonstration):
    folder, _ = demonstration

    def contents():
        return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    before = contents()
    for arguments in (
        ["generate", "--task", "place_a2b", "--episodes", 1, "--seed", 5, "--out", folder],
        ["evaluate", "--task", "place_a2b", "--episodes", 1, "--out", folder],
        ["demo", "--out", folder],
    ):
        assert "holds another run" in instructmove(*arguments, status=2).stderr
    assert (
        "not a file of specs"
        in instructmove("scenes", "--out", folder / "results.jsonl", status=2).stderr
    )
    assert contents() == before


@pytest.mark.parametrize(
    ("path", "cause"),
    [(r"a\0b", "a NUL character"), ("~no such user/a", "no user's name"), ("loop/a", "links")],
)
def test_a_path_that_cannot_exist_is_explained(tmp_path, path, cause):
    (tmp_path / "loop").symlink_to("loop")
    policies = f'policies: [{{policy: idle, manifest: "{path}"}}]'
    (tmp_path / "plan.yaml").write_text(f"tasks: pick_category\n{policies}\n")
    assert cause in instructmove("plan", "--file", "plan.yaml", cwd=tmp_path, status=2).stderr


def test_a_run_may_grow_but_not_shrink_or_share_its_folder(tmp_path):
    def folder(episodes):
        return RunFolder(tmp_path, Run(tasks=["pick_category"], episodes=episodes))

    with (
        folder(2).opened(),
        pytest.raises(InstructMoveError, match="still going"),
        folder(2).opened(),
    ):
        pass
    with pytest.raises(InstructMoveError, match="with episodes 2"):
        folder(1)
    assert len(folder(3).remaining()) == 3
    settings = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(settings | {"library": "0" * 16}))
    with pytest.raises(InstructMoveError, match="objects that have changed"):
        folder(3)
    (tmp_path / "run.json").unlink()
    with pytest.raises(InstructMoveError, match=r"already holds results\.jsonl"):
        folder(2)


def test_a_users_policy_sees_only_its_cameras_once_for_each_chunk(tmp_path):
    (tmp_path / "mine.py").write_text(POLICIES)
    arguments = ["--episodes", 1, "--time-limit", 2, "--resolution", "64x48", "--out", "run"]
    arguments += ["--preflight", "off", "--no-baseline"]
    printed = instructmove("evaluate", "--policy", "mine:Waver", *arguments, cwd=tmp_path).stdout
    seen = f"['overhead'] (48, 64, 3) True {spec_for('pick_category', 100_000).instruction}"
    assert printed.splitlines()[0] == "reset"
    assert printed.count(seen) == 3
    assert results_in(tmp_path / "run")[0]["stop_reason"] == "time_limit"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "evaluate --out run --task juggle",
            "unknown task 'juggle'; choose from: pick_attribute, pick_category",
        ),
        (
            "evaluate --out run --policy best",
            "unknown policy 'best'; choose from: expert, blind, faulty, idle",
        ),
        ("evaluate --out run --policy mine:Nope", "could not be loaded: AttributeError"),
        ("evaluate --out run --policy mine.py:Short", "mine.py is a file; name its module"),
        ("serve mine.py --port 0", "mine.py is a file; name its module"),
        ("serve mine --port 0", "add its class, as in mine:Policy"),
        ("evaluate --out run --policy mine:Misplaced", "loaded: unknown camera 'head'"),
        ("evaluate --out run --policy mine:Silent", "mine:Silent returned None"),
        ("evaluate --out run --policy mine:Short", "shape (1, 7); return 14 targets"),
        ("evaluate --out run --policy mine:Broken --workers 2", "division by zero ("),
        (
            "evaluate --out run --config bad.yaml",
            "unknown key 'speed'; choose from: format, robot",
        ),
        ("evaluate --out run --config none.yaml", "none.yaml: No such file"),
        ("evaluate --out mine.py/run", "cannot write to mine.py/run"),
        ("generate --out /proc/run", "cannot write to /proc/run"),
        ("generate --out run --resolution 9000x9000", "WIDTHxHEIGHT, each from 16 to 2048"),
        ("generate --out run --episodes 0", "episodes: Input should be greater"),
        ("evaluate --out run --language french", "choose from: given, swapped, generic"),
        ("generate --out run --randomize light,wind", "unknown randomisation 'wind'"),
        ("generate --out run --objects nowhere", "nowhere"),
        ("launch robot backend:=emulated robot:=franka", "needs backend:=sim"),
        ("generate", "Missing option '--out'"),
        ("scenes --split new", "choose from: seen, unseen_instance, unseen_category"),
        ("launch fly", "unknown launch 'fly'; choose from: robot, teleop, evaluate"),
        ("launch robot polcy:=idle", "unknown launch argument 'polcy'; choose from: backend"),
        ("launch evaluate backend:=moon", "unknown backend 'moon'; choose from: sim"),
        ("launch evaluate episodes=3", "as key:=value"),
        ("launch teleop leader:=glove", "unknown leader 'glove'; choose from: piper, keyboard"),
        ("launch teleop leader:=scripted instructions:=mine.py", "scripted leader needs a task"),
        ("launch teleop instructions:=none.txt", "none.txt: No such file"),
        ("judge mine.py", "not an MCAP file"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_the_folder_free(tmp_path, arguments, message):
    (tmp_path / "mine.py").write_text(POLICIES)
    (tmp_path / "bad.yaml").write_text("speed: 1")
    (line,) = instructmove(*arguments.split(), status=2, cwd=tmp_path).stderr.splitlines()
    assert message in line
    assert list(tmp_path.glob("run*/*")) == []


def test_missing_opengl_gives_the_remedy_in_one_line(tmp_path):
    no_drivers = os.environ | {
        "MUJOCO_GL": "egl",
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json"),
    }
    for command in ("generate", "demo"):
        done = instructmove(command, "--out", tmp_path, status=2, env=no_drivers)
        (line,) = done.stderr.splitlines()
        assert "sudo apt install libegl1" in line
    instructmove("evaluate", "--episodes", 1, "--no-baseline", "--out", tmp_path, env=no_drivers)


def test_users_text_stays_text_in_the_report(demonstration, tmp_path):
    result = Result(
        **results_in(demonstration[0])[0] | {"instruction": "<script>alert(1)</script>"}
    )
    with RunFolder(tmp_path, Run(tasks=["place_a2b"], episodes=2)).opened() as folder:
        folder.add(result)
        write_report(folder, len(folder.remaining()))
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "Unfinished: this run is short of 1 of its 2 trials" in page


def test_unknown_outcomes_never_raise_a_rate():
    # Newcombe (1998), Statistics in Medicine 17, table II: 81 of 263.
    rate = Rate.of([True] * 81 + [False] * 177 + [None] * 5)
    assert rate.interval == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert str(rate) == "81/263 (5 unknown)"
