"""RoboFollow through the ROS graph, the real drivers and the emulated rig."""

import pytest

from support.commands import results_in
from support.live import launched

SCORES = ("intent", "execution", "complete")


@pytest.mark.real_time
@pytest.mark.long
def test_the_expert_scores_in_full_in_each_scene_on_the_emulated_rig(tmp_path):
    arguments = ["task:=robofollow/L0", "episodes:=1", "baseline:=false", "record:=false"]
    arguments += ["backend:=emulated", "camera_rate:=5", f"out:={tmp_path}"]
    with launched("evaluate", *arguments) as process:
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    results = results_in(tmp_path)
    assert [(r["backend"], r["label"][0]) for r in results] == [("emulated", n) for n in "1234"]
    for result in results:
        assert [result[rule + name] for rule in ("", "strict_") for name in SCORES] == [1] * 6, (
            result
        )
