"""What a deployment takes in: arguments and instructions."""

import json
from contextlib import closing

import pytest

from instructmove_ros.config import OperatorConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.rig.console.server import PageServer
from instructmove_ros.tasks.typed_text import RepeatFilter
from support.console import CAMERAS, Rig, ask


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"policy": "expert"}, "cannot read an instruction"),
        ({"dry_run": "true", "leader": "piper"}, "takes no leader"),
        ({"leader": "scripted"}, "choose from: none, piper, keyboard"),
        ({"leader": "keyboard", "robot": "franka"}, "nothing can lead"),
        ({"instruction": "x" * 501}, "500 characters"),
        ({"episodes": "0"}, "episodes"),
        ({"backend": "real", "config": "shared.yaml"}, "share a bus"),
    ],
)
def test_a_mistake_starts_nothing(arguments, problem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shared.yaml").write_text("arms: {wiring: shared_bus}")
    with pytest.raises(InstructMoveError, match=problem):
        LAUNCHES["deploy"].processes(arguments)


def test_the_real_graph_has_one_node_that_commands_and_a_dry_run_no_recorder(tmp_path):
    def names(**arguments):
        given = {"backend": "real"} | arguments
        return {p.name for p in LAUNCHES["deploy"].processes(given) if p.needed}

    always = {"rig", "left_arm", "right_arm", "cameras", "console", "deployer"}
    assert names(dry_run="true") == always
    assert names(leader="piper", out=str(tmp_path)) == always | {
        "left_leader",
        "right_leader",
        "recorder",
    }


def test_the_page_passes_on_plain_text_of_a_limited_length_only():
    rig, heard = Rig(), []
    rig.instruct = heard.append
    with closing(PageServer(rig, CAMERAS, OperatorConfig())) as server:

        def post(body, **options):
            return ask(server.url, "POST", "instruction", body=body, **options)

        for text in (" lift\n the <b>cup</b> ", "\U0001f34e" * 500):
            assert json.loads(post(text.encode()).body)["success"]
        for body in (b" ", b"x" * 501, b"\x1b[2J", b"\xff"):
            assert not json.loads(post(body).body)["success"]
        assert post(b"x" * 2001).status == 413
        assert post(b"go", prefix="/wrong/").status == 403
        assert post(b"go", headers={"Origin": "http://site.example"}).status == 403
    assert heard == ["lift the <b>cup</b>", "\U0001f34e" * 500]


def test_publishers_that_repeat_themselves_ask_once_each():
    repeats = RepeatFilter()
    heard = [(text, second) for second in (*range(20), 30) for text in "ab"]
    new = [message for message in heard if repeats.is_new(*message)]
    assert new == [("a", 0), ("b", 0), ("a", 30), ("b", 30)]
