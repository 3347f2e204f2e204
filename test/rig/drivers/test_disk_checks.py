"""The doctor's checks of the disk."""

from instructmove_ros.config import Config
from instructmove_ros.rig.drivers.disk_checks import check_disk, judge_space, judge_speed


def test_the_disk_is_held_to_the_recording_rate(tmp_path):
    _, speed = check_disk(Config().cameras, tmp_path)
    assert "needs 20.7 MB/s" in speed.text
    levels = ["problem", "warning", "ok"]
    assert [judge_speed(s, 40e6).level for s in (30e6, 60e6, 200e6)] == levels
    assert [judge_space(tmp_path, b, 40e6).level for b in (5e9, 30e9, 500e9)] == levels


def test_a_configuration_that_turns_compression_off_is_told_the_cost(tmp_path):
    warning, _, speed = check_disk(Config(cameras={"compress_depth": False}).cameras, tmp_path)
    assert (warning.level, warning.subject) == ("warning", "compression")
    assert "needs 63.6 MB/s" in speed.text
