import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from calibration import perturbed

from instructmove_ros.cli.calibrate import calibrate
from instructmove_ros.cli.rig_job import RigJob
from instructmove_ros.config import load_config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.calibration.identity import Identity, identify
from instructmove_ros.rig.commissioning import report, survey
from instructmove_ros.rig.commissioning.checklist import CHECKS, ITEMS
from instructmove_ros.rig.commissioning.dialogue import Dialogue, RefusalError
from instructmove_ros.rig.commissioning.serials import assign_serials
from instructmove_ros.rig.drivers.realsense_devices import CameraIdentity
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from support.commands import instructmove
from support.commissioning import BenchRig
from support.emulation import ARMS

CAMERAS = ("overhead", "left_wrist", "right_wrist")


@pytest.fixture
def rig(tmp_path):
    """A rig whose cameras and right base are 15 mm and 3 degrees from their configured poses."""
    settings = {"limits": {"command_timeout": 0.4}}
    made = BenchRig(tmp_path, perturbed(0), (160, 120), 10, settings, arm_rate=30)
    with closing(made):
        yield made


def results(log, key):
    return [each.result for each in report.findings(log, key).values()]


def values(log, key):
    return [each.value for each in report.findings(log, key).values()]


def assert_holding(rig):
    before = rig.bench.snapshot.state
    assert np.abs(rig.bench.run(1) - before).max() < 0.002
    assert all(rig.bench.arms.firmware[name].drive == "hold" for name in ARMS)


@pytest.mark.slow
@pytest.mark.long
def test_a_rig_with_everything_swapped_is_mended_measured_and_parked(rig):
    rig.inject("left swap_buses, left_leader swap_buses, left_wrist swap_cameras")
    rig.inject("right heavy_sag, left_wrist late, left gripper_zero")
    rig.inject("left_leader short_handle, right_leader short_handle")
    given = rig.source.read_text()
    log = rig.commission()
    assert (log.stage, log.ending, log.arms) == ("done", "", "parked")
    assert np.abs(np.delete(rig.bench.snapshot.state, [6, 13])).max() < 0.05

    before, after = load_config(rig.source), load_config(rig.folder / report.PROPOSAL)
    old, new = before.arms.buses, after.arms.buses
    assert list(dict(new).values()) == [old.right, old.left, old.right_leader, old.left_leader]
    assert {name: source.serial for name, source in after.cameras.sources.items()} == rig.wired
    assert (after.arms.leader_opening, after.limits.command_timeout) == (0.07, 0.4)
    assert rig.source.read_text() == given

    assert values(log, "sag") == pytest.approx([0.04, 0.15], abs=0.006)
    assert values(log, "delay") == pytest.approx([0.1, 0], abs=0.01)
    assert values(log, "lag") == pytest.approx([0.04, 0.04], abs=0.025)
    assert values(log, "gripper") == pytest.approx([0.096, 0.1], abs=0.001)
    assert "-3.5 mm shut" in report.findings(log, "gripper")["left"].text
    assert after.limits.arm_margin == pytest.approx(values(log, "apart")[0] + 0.002, abs=0.001)
    failed = {key: results(log, key) for key in CHECKS if "problem" in results(log, key)}
    assert failed == {key: ["problem", "ok"] for key in ("enabling", "gripper", "delay")}
    unchecked = {key for key in CHECKS if "not checked" in results(log, key)}
    assert unchecked == {"home", "straight", "touching", "grip", "adapters", "take", "outlines"}


@pytest.mark.slow
def test_a_reversed_joint_ends_the_run_after_small_motions(rig):
    rig.inject("left reversed_joint")
    log = rig.commission()
    assert "joint 5 of the left arm" in log.ending
    assert values(log, "signs")[0] == pytest.approx(-1, abs=0.1)
    states = np.array(rig.bench.states)
    assert np.abs(states - states[0]).max() < 0.3
    assert np.abs(states[-1] - states[0]).max() < 0.06


@pytest.mark.slow
def test_a_slipped_elbow_is_named_and_is_neither_unfolded_nor_pressed_shut(rig):
    skipped = dict.fromkeys(("gripper", "pull plug", "unplug camera", "move leader"), "skip")
    log = rig.commission(skipped | {"restart": lambda _: rig.inject("left slip_joint3")})
    finding = report.findings(log, "zeros")["left"]
    assert (finding.result, log.arms) == ("problem", "holding")
    assert log.ending == "the left arm is not where its joints say"
    assert "joint 3 is" in finding.text
    assert np.degrees(finding.value) == pytest.approx(20, abs=5)
    assert np.abs(np.array(rig.bench.states)[:, [1, 2, 8, 9]]).max() < 0.4
    assert np.abs(rig.bench.snapshot.state[8:10]).max() < 0.05
    assert_holding(rig)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ({"turn base left": "no"}, "the user said no"),
        ({"which arm left": "right"}, "it is not known which arm"),
        ({"turn base left": lambda rig: rig.inject("right trip")}, "the right arm faulted"),
    ],
)
def test_an_early_end_leaves_the_arms_holding_and_a_report_of_every_item(rig, script, ending):
    log = rig.commission(script)
    assert ending in log.ending
    assert_holding(rig)
    text = (rig.folder / report.REPORT).read_text()
    assert all(title in text for title in ITEMS)
    assert "firmware 1.8-6" in text
    assert results(log, "signs") == ["not checked"] * 2


@pytest.mark.parametrize(("faults", "answer"), [("", "no"), ("left stroke_70", "yes")])
def test_nothing_is_enabled_without_consent_and_a_sound_rig(rig, faults, answer):
    rig.inject(faults)
    assert rig.commission({"enable": answer}).arms == "untouched"
    assert not (rig.bench.sent_ids("left") | rig.bench.sent_ids("right")) & {0x471, 0x151, 0x155}


@pytest.mark.parametrize(
    ("given", "connected", "proposed"),
    [
        (["", "", ""], "1 2 3", ["1", "2", "3"]),
        (["", "3", ""], "1 2 3", ["1", "3", "2"]),
        (["2", "1", "3"], "1 2 3", ["1", "2", "3"]),
        (["", "", ""], "1 2 3 4", ["1", "", ""]),
        (["9", "", ""], "1 2 3", ["9", "2", "3"]),
        (["2", "", ""], "2 3", ["2", "", ""]),
    ],
)
def test_serials_are_proposed_only_where_the_models_leave_no_choice(
    tmp_path, given, connected, proposed
):
    cameras = {name: {"serial": serial} for name, serial in zip(CAMERAS, given, strict=True)}
    (source := tmp_path / "a.yaml").write_text(json.dumps({"cameras": cameras}))
    log = survey.new_logbook(source, "real")
    cameras = [CameraIdentity("D455" if n == "1" else "D405", n, "") for n in connected.split()]
    assign_serials(log, cameras)
    assert [each.serial for each in log.config.cameras.sources.values()] == proposed


def test_the_proposal_keeps_every_setting_and_the_file_of_poses(tmp_path):
    source = Path(__file__).parents[1] / "samples/format-1/typed/rig.yaml"
    (tmp_path / "poses.yaml").write_text("overhead: {position: [0, 0, 0.7]}")
    (tmp_path / "a.yaml").write_text("poses: poses.yaml\narms: {rate: 100}")
    (out := tmp_path / "out").mkdir()
    for each in (source, tmp_path / "a.yaml"):
        report.write_files(survey.new_logbook(each, "real"), out)
        assert load_config(out / report.PROPOSAL) == load_config(each)
    assert f"poses: {tmp_path / 'poses.yaml'}" in (out / report.PROPOSAL).read_text()


def test_blank_or_unrelated_pictures_tell_nothing(robot):
    rng, arm = np.random.default_rng(0), robot.arms["left"]

    def snapshot(blotch):
        levels = rng.normal(128, blotch, (15, 20, 3)).repeat(16, 0).repeat(16, 1)
        color = rng.normal(levels, 2).clip(0, 255).astype(np.uint8)
        image = CameraImage(color, np.zeros((240, 320), np.uint16))
        return Snapshot(0, robot.home, np.zeros(14), {}, dict.fromkeys(robot.cameras, image))

    for blotch in (0, 40):
        assert identify(robot, arm, snapshot(blotch), snapshot(blotch)) == Identity(None, None)


class Typist:
    def __init__(self, *lines):
        self.lines = list(lines)

    def ask(self, question):
        pass

    def reply(self):
        return self.lines.pop(0) if self.lines else None


def dialogue(*lines):
    return Dialogue(survey.new_logbook(None, "real"), Typist(*lines), iter(range(9999)).__next__)


@pytest.mark.parametrize(("x", "is_named"), [(0.68, True), (0.9, False)])
def test_a_camera_with_no_room_for_a_stand_is_named_before_asking(
    tmp_path, monkeypatch, x, is_named
):
    (file := tmp_path / "rig.yaml").write_text(f"poses: {{overhead: {{position: [{x}, 0, 0.6]}}}}")
    log, shown = survey.new_logbook(file, "real"), []
    with pytest.raises(RefusalError):
        survey.prepare(log, log.config.arms, Dialogue(log, Typist("no"), lambda: 0))
    monkeypatch.setattr(RigJob, "run", lambda _, warning, **__: shown.append(warning))
    words = ["--backend", "emulated", "--config", str(file), "--out", str(tmp_path / "poses.yaml")]
    calibrate.main(words, standalone_mode=False)
    for text in (log.answers[-1][0], shown[0]):
        assert ("The overhead camera is taken to hang from above" in text) == is_named


def test_only_a_yes_moves_an_arm():
    assert dialogue("", "skip", " Y ").agrees("", "", "")
    assert not dialogue("s").agrees("", "", "", optional=True)
    with pytest.raises(RefusalError):
        dialogue("", "no").agrees("", "", "")
    with pytest.raises(InstructMoveError, match="not understood"):
        dialogue(*[""] * 5).agrees("", "", "")
    with pytest.raises(InstructMoveError, match="no answer came"):
        dialogue().agrees("", "", "")


def test_a_length_is_in_millimetres():
    assert dialogue("nan", "-3", "y", "52,5 mm").measures("", "", "") == 0.0525


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--yes"], "only for a rehearsal"),
        (["--backend", "sim"], "choose from: real, emulated"),
        (["--out", "."], "is in use"),
        (["--config", "rig.yaml"], "unknown key"),
    ],
)
def test_a_mistake_starts_and_writes_nothing(tmp_path, arguments, problem):
    (tmp_path / "rig.yaml").write_text("colour: red")
    done = instructmove("commission", *arguments, status=2, cwd=tmp_path)
    assert problem in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["rig.yaml"]


@pytest.mark.real_time
@pytest.mark.long
def test_a_rehearsal_whose_input_ends_reports_what_it_found(tmp_path):
    arguments = ["--backend", "emulated", "--inject", "left swap_buses", "--out", tmp_path]
    instructmove("commission", *arguments, status=2, input="y\nn\ny\nskip\ny\nskip\n")
    text = " ".join((tmp_path / report.REPORT).read_text().split())
    assert "It ended early: the input has ended" in text
    assert load_config(tmp_path / report.PROPOSAL).arms.buses.left == "can_right"
