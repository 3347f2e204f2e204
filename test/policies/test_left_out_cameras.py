"""A policy that was trained without a camera is not given it, whoever states the manifest."""

from contextlib import closing

import numpy as np
import pytest

from instructmove_ros.config import Config, robot_of
from instructmove_ros.data.camera_keys import MOSAIC_KEY, mosaic_of
from instructmove_ros.errors import PolicyError
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import Observation
from instructmove_ros.policies.remote import remote_client
from instructmove_ros.robot.limiter import Limits
from support.executors import ROBOT
from support.export_sources import frames_in, record
from support.exports import run
from support.policy_servers import hold, serving

WRISTS = ("left_wrist", "right_wrist")
WHITE = np.full((48, 64, 3), 255, np.uint8)


class Undecided:
    def act(self, observation):
        return observation.state


class Decided(Undecided):
    cameras = ("overhead",)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """An export without the overhead camera, of a rig that has one and of a rig that has not."""
    lab = tmp_path_factory.mktemp("lab")
    record(lab / "run", 0)
    record(lab / "run", 1, config=Config(cameras={"overhead": "none"}))
    options = "--cameras", ",".join(WRISTS), "--mosaic"
    assert run(lab / "data", lab / "run", *options, format="lerobot-v2.1")[1] == [0, 1]
    return lab / "data"


def cameras_of(client, data, robot=ROBOT):
    with closing(Executor("it", client, robot, Limits(), PolicyOptions(manifest=data))) as executor:
        return executor.cameras


def test_no_file_of_the_export_has_the_camera_and_its_tile_is_black(data):
    for name in (
        "meta/info.json",
        "meta/stats.json",
        "meta/modality.json",
        "recipes/groot_config.py",
    ):
        assert "cam_left_wrist" in (data / name).read_text()
        assert "cam_high" not in (data / name).read_text()
    assert not list(data.glob("videos/*/*cam_high"))
    for video in data.glob(f"videos/*/*{MOSAIC_KEY}/*"):
        _, frame = frames_in(video)[0]
        assert frame[:200].max() < 8 < 200 < frame[300:].max()


def test_openpis_recipe_masks_the_overhead_image_that_it_cannot_leave_out(data):
    source, script = (data / "recipes/openpi_recipe.py").read_text(), {"np": np}
    exec(source[source.index("MANIFEST =") : source.index("def data_transforms")], script)
    masks = script["with_high_mask"]({"image_mask": {"base_0_rgb": True, "left_wrist_0_rgb": True}})
    assert masks["image_mask"] == {"base_0_rgb": False, "left_wrist_0_rgb": True}
    assert source.index("AlohaInputs(") < source.index("            with_high_mask,")


@pytest.mark.parametrize(("policy", "cameras"), [("Undecided", WRISTS), ("Decided", ("overhead",))])
def test_a_class_gets_its_datas_cameras_unless_it_names_its_own(data, policy, cameras):
    assert cameras_of(LocalClient(f"{__name__}:{policy}", ROBOT), data) == cameras


def test_a_rig_may_lack_only_the_camera_that_was_left_out(data):
    name = f"{__name__}:Undecided"
    robot = robot_of(Config(cameras={"overhead": "none"}))
    assert cameras_of(LocalClient(name, robot), data, robot) == WRISTS
    robot = robot_of(Config(cameras={"left_wrist": "none"}))
    with pytest.raises(PolicyError, match="it takes left_wrist, and this rig has only"):
        cameras_of(LocalClient(name, robot), data, robot)


def request_to(protocol, layout, data):
    seen = []
    with serving(protocol, hold, seen=seen) as url:
        assert cameras_of(remote_client(url, ROBOT, layout), data) == WRISTS
        with closing(remote_client(url, ROBOT, layout)) as client:
            client.connect(10)
            client.infer(Observation(dict.fromkeys(WRISTS, WHITE), {}, ROBOT.home, "go"), 10)
    return seen[-1]


def test_a_server_that_states_no_manifest_gets_only_the_datas_cameras(data):
    assert list(request_to("openpi", "", data)["images"]) == ["cam_left_wrist", "cam_right_wrist"]
    mosaic = request_to("openpi", "motus", data)["images"][MOSAIC_KEY].transpose(1, 2, 0)
    assert (mosaic == mosaic_of({"cam_left_wrist": WHITE, "cam_right_wrist": WHITE})).all()
    sent = str(request_to("roboorchard", "", data))
    assert "'left_wrist'" in sent
    assert "'base'" not in sent
