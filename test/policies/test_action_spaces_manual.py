"""The manual's example of an action space, run as it is written and through `serve`."""

import re
import shlex

import pytest

from instructmove_ros.policies.loading import load_agent
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.limiter import Limits
from support.commands import instructmove, results_in
from support.executors import HOME, ROBOT, at
from support.paths import ROOT
from support.serving import served

DECLARATION = 'action_space = "hand_deltas"'


@pytest.fixture
def blocks(tmp_path):
    section = (ROOT / "docs/extending.md").read_text("utf-8").split("## Hand poses and deltas")[1]
    found = dict(re.findall(r"```(\w+)\n(.*?)```", section.split("\n## ")[0], re.DOTALL))
    undeclared = found["python"].replace(DECLARATION, "")
    (tmp_path / "lower.py").write_text(found["python"])
    (tmp_path / "undeclared.py").write_text(undeclared)
    return found


def test_the_example_is_scored_and_without_its_declaration_refused(blocks, tmp_path):
    command = blocks["bash"].removeprefix("instructmove") + " --no-baseline"
    instructmove(*shlex.split(command), cwd=tmp_path)
    (result,) = results_in(tmp_path / "runs/lower")
    assert (result["timing"]["action_space"], result["timing"]["chunks"]) == ("hand_deltas", 60)
    other = shlex.split(command.replace("lower", "undeclared"))
    assert "hand_deltas, and its" in instructmove(*other, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "runs/undeclared/results.jsonl").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("module", ["lower", "undeclared"])
def test_a_server_passes_on_the_space_or_leaves_it_to_the_client(module, tmp_path):
    (manifest := tmp_path / "m.json").write_text('{"action_space": "hand_deltas"}')
    options = PolicyOptions(manifest=manifest if module == "undeclared" else None)
    with served(tmp_path, policy=f"{module}:Lower") as (_, url):
        policy, state = load_agent(url, ROBOT, Limits(), options=options), HOME
        policy.start("go")
        for period in range(35):
            state = policy.act(at(period, state))
        policy.close()
    start, end = (ROBOT.arms["right"].grasp_frame(each[7:]) for each in (HOME, state))
    assert (end - start)[:3, 3] == pytest.approx([0, 0, -0.1], abs=1e-4)
