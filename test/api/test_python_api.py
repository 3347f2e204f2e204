"""`generate` and `evaluate`, as a notebook or a training loop calls them."""

import asyncio
import importlib
import inspect
import json
import logging
import os
import random
import re
import signal
import subprocess
import sys
import threading
import traceback
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import instructmove_ros
from examples.stack_and_ring.task import stack_and_ring
from instructmove_ros import InstructMoveError, evaluate, generate, load_results
from instructmove_ros.cli.main import instructmove
from instructmove_ros.tasks.families import TASKS
from support.commands import command, results_in
from support.paths import ROOT

QUICK = {"episodes": 1, "time_limit": 1, "baseline": False, "preflight": "off"}


class Noisy:
    """Samples from the global generator, keeps a count, and refuses to be copied."""

    cameras = ()

    def __init__(self):
        self.weights, self.calls = np.full(14, 0.01), 0

    def act(self, observation):
        self.calls += 1
        return np.tile(observation.state + self.weights * np.random.rand(14), (30, 1))

    def __reduce_ex__(self, protocol):
        raise AssertionError("it was pickled or copied")


@pytest.fixture(autouse=True)
def _in_a_lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def played(folder):
    """What does not depend on the policy's name or on the clock."""
    lines = results_in(Path(folder))
    return [(each["seed"], each["strict"], each["timing"]["smoothness"]) for each in lines]


def test_the_import_is_light_and_each_option_is_a_commands():
    heavy = "{'numpy', 'click', 'mujoco', 'rclpy', 'pydantic', 'sim_bridge'}"
    code = f"import instructmove_ros, sys; assert not sys.modules.keys() & {heavy}"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
    for name, own in (("generate", set()), ("evaluate", {"policy", "step"})):
        function, options = getattr(instructmove_ros, name), instructmove.commands[name].params
        shown = inspect.signature(function).parameters
        of_the_command = {"policies", "shard", "ray", "gpus", "patience"}
        assert shown.keys() - own == {each.name for each in options} - of_the_command
        assert all(f"\n    {key}: " in function.__doc__ for key in shown.keys() - own - {"out"})
    assert (shown["baseline"].default, shown["split"].default) == (True, "seen")


def test_an_object_plays_as_its_class_does_in_the_command():
    words = ["--episodes", 1, "--time-limit", 1, "--no-baseline", "--preflight", "off"]
    command("evaluate", "--policy", f"{__name__}:Noisy", "--out", "typed", *words)
    evaluate(f"{__name__}:Noisy", "named", **QUICK)
    (row,) = evaluate(Noisy(), Path("object"), **QUICK).to_pylist()
    assert played("typed") == played("named") == played("object")
    assert Path("typed/run.json").read_text() == Path("named/run.json").read_text()
    assert (row["policy"], row["seed"], row["success"]) == ("Noisy", 100_000, False)


def test_more_training_is_never_taken_for_the_same_policy():
    policy = Noisy()
    first = evaluate(policy, "run", **QUICK)
    assert evaluate(policy, "run", **QUICK) == first  # Though its count has changed.
    assert policy.calls == 1
    policy.weights[3] += 1e-9
    with pytest.raises(InstructMoveError, match=r"Noisy has changed .* give each call its step"):
        evaluate(policy, "run", **QUICK)
    evaluate(policy, "later", seed=5, **QUICK)
    assert load_results("run", "later")["policy"].to_pylist() == ["Noisy (later)", "Noisy (run)"]


def test_ctrl_c_keeps_what_is_finished_and_the_same_call_resumes():
    class Interrupted(Noisy):
        def act(self, observation):
            actions = super().act(observation)
            if self.calls == 2:
                signal.raise_signal(signal.SIGINT)
            return actions

    policy, threads = Interrupted(), threading.enumerate()
    with pytest.raises(KeyboardInterrupt):
        evaluate(policy, "run", **QUICK | {"episodes": 2})
    assert threading.enumerate() == threads
    assert len(load_results("run")) == 1
    assert len(evaluate(policy, "run", **QUICK | {"episodes": 2})) == 2
    assert policy.calls == 3
    assert not any(each.get("earlier_voids") for each in results_in(Path("run")))


def test_a_module_that_was_edited_must_be_reloaded(monkeypatch):
    source = Path("edited_policy.py")
    source.write_text("class Policy: pass")
    monkeypatch.syspath_prepend(Path.cwd())
    for edit, message in (("", "no attribute"), ("; act = 1", "run importlib.reload")):
        source.write_text(source.read_text() + edit)
        with pytest.raises(InstructMoveError, match=message):
            evaluate("mine=edited_policy:Policy", "run", **QUICK)
    importlib.reload(sys.modules["edited_policy"])
    with pytest.raises(InstructMoveError, match="failed in act"):
        evaluate("edited_policy:Policy", "run", **QUICK)


def process_state():
    return {
        "generators": (random.getstate(), np.random.get_state()[1].tobytes()),
        "signals": [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)],
        "places": (Path.cwd(), list(sys.path), dict(os.environ)),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "threads": threading.enumerate(),
    }


@pytest.mark.parametrize("failure", [ZeroDivisionError, SystemExit])
def test_a_policys_error_comes_with_its_traceback_and_the_process_is_as_it_was(failure):
    class Broken(Noisy):
        def act(self, observation):
            os.chdir("/")
            os.environ["SET_BY_A_POLICY"] = "1"
            raise failure("its own words")

    before = process_state()
    with pytest.raises(InstructMoveError, match=r"failed in act: .* its own words") as raised:
        evaluate(Broken(), "run", **QUICK)
    assert process_state() == before
    assert traceback.extract_tb(raised.value.__cause__.__traceback__)[-1].name == "act"


def test_it_runs_in_an_event_loop_and_in_a_thread_and_calls_the_policy_there():
    callers = set()

    class Batched:
        cameras = ()

        def act_batch(self, observations):
            callers.add((threading.current_thread(), len(observations)))
            return [np.tile(each.state, (30, 1)) for each in observations]

    def run(out):
        callers.clear()
        table = evaluate(Batched(), out, task=TASKS["pick_category"], batch=2, **options)
        assert (len(table), callers) == (2, {(threading.current_thread(), 2)})

    async def cell():
        run("in-the-loop")
        await asyncio.to_thread(run, "in-a-thread")

    options = QUICK | {"episodes": 2}
    asyncio.run(cell())


SCRIPT = """
import multiprocessing, os, numpy as np, instructmove_ros
print("started")
callers = []

class Policy:
    cameras = []
    def act_batch(self, observations):
        callers.append(os.getpid())
        return [np.tile(each.state + 0.01 * np.random.rand(14), (30, 1)) for each in observations]

before = dict(os.environ)
instructmove_ros.evaluate(Policy(), "shared", workers=2, **{options})
assert callers == [os.getpid()] * 2 and before == dict(os.environ)
multiprocessing.set_start_method("fork")  # It has not been chosen for us.
"""


@pytest.mark.slow
def test_workers_share_an_object_of_a_script_that_has_no_file_and_no_guard():
    options = QUICK | {"episodes": 2}
    fresh = {key: text for key, text in os.environ.items() if key != "MUJOCO_GL"}
    keys = {"capture_output": True, "text": True, "timeout": 200, "env": fresh}
    done = subprocess.run([sys.executable], input=SCRIPT.format(options=options), **keys)
    assert (done.returncode, done.stdout.count("started")) == (0, 1), done.stderr
    evaluate(Noisy(), "alone", **options)
    assert played("shared") == played("alone")


@pytest.mark.slow
def test_the_manuals_example(monkeypatch):
    section = (ROOT / "docs/extending.md").read_text().partition("## From Python")[2]
    small = {"episodes": 1, "resolution": (32, 24), "quality": "fast"}

    def briefly(function, options, *arguments, **given):
        return function(*arguments, **given | small | options)

    monkeypatch.setattr(instructmove_ros, "generate", partial(briefly, generate, {}))
    monkeypatch.setattr(instructmove_ros, "evaluate", partial(briefly, evaluate, QUICK))
    scope = {"__name__": "__main__"}
    exec(re.search(r"```python\n(.*?)```", section, re.S)[1], scope)
    assert results_in(Path("runs/demonstrations"))[0]["success"]
    assert scope["trials"]["step"].to_pylist() == [1000, 2000]
    (curve,) = json.loads(Path("runs/curve/summary.json").read_text())["curves"]
    assert [point["policy"] for point in curve["points"]] == ["Policy@1000", "Policy@2000"]


def test_a_labs_own_task_stages_words_and_action_space():
    class Rising:
        cameras, action_space = (), "hand_deltas"

        def act(self, observation):
            return np.tile([0, 0, 0.02, 0, 0, 0, 0.05], (30, 2))

    templates = {"stack_then_ring": ["{top} on {base}, {bell} next"]}
    Path("words.yaml").write_text(json.dumps({"language": "English", "templates": templates}))
    table = evaluate(Rising(), "run", task=stack_and_ring, wording=Path("words.yaml"), **QUICK)
    (row,) = table.to_pylist()
    assert row["task"] == "examples.stack_and_ring.task:stack_and_ring"
    assert row["instruction"].endswith("bell next")
    assert row["strict_stack"] is False
    timing = results_in(Path("run"))[0]["timing"]
    assert "kinematics" in timing["latency"]
    assert row["unreachable"] == timing["unreachable"] > 0


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (Noisy, {}, r"is a class; .* Noisy\(\)"),
        (print, {}, "is no policy"),
        ([Noisy(), "expert"], {}, "one object"),
        (None, {}, "there is no policy"),
        (Path("outputs/act"), {}, "lerobot:outputs/act"),
        ("__main__:Policy", {}, "give an object"),
        (Noisy(), {"workers": 2}, "give it act_batch"),
        (Noisy(), {"policy_args": {"a": 1}}, "made already"),
        (Noisy(), {"plan": "plan.yaml"}, "^policy cannot go with plan"),
        (Noisy(), {"step": 1.5}, "whole number"),
        ("expert", {"episode": 3}, "unknown option 'episode'; choose from: task"),
        ("expert", {"episodes": 2.5}, "'episodes': '2.5' is not a valid integer"),
        ("expert", {"episodes": 0}, "greater than or equal to 1"),
        ("expert", {"batch": 2}, "leave out batch$"),
        ("expert", {"record": "perhaps"}, "not a valid boolean"),
        ("expert", {"resolution": (9000, 20)}, "from 16 to 2048"),
        ("expert", {"task": len}, "is no task"),
        ("expert", {"task": "__main__:mine", "workers": 2}, "move it to a module"),
        ("expert", {"config": Path("none.yaml")}, "none.yaml: No such file"),
        ("expert", {"ray": "auto"}, "run the instructmove command"),
    ],
)
def test_a_mistake_is_an_error_that_leaves_nothing_behind(tmp_path, policy, options, message):
    with pytest.raises(InstructMoveError, match=message):
        evaluate(policy, "run", **options)
    assert list(tmp_path.iterdir()) == []


def test_generate_checks_its_options_as_the_command_does():
    with pytest.raises(InstructMoveError, match="unknown option 'language'"):
        generate("run", language="swapped")
    with pytest.raises(InstructMoveError, match="unknown randomisation 'wind'"):
        generate("run", randomize=["light", "wind"])
    with pytest.raises(InstructMoveError, match="is no folder"):
        generate(None)
