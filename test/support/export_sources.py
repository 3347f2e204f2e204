"""Small recordings whose images and joints say when they were taken."""

import json
from functools import partial

import av
import cv2
import numpy as np
from google.protobuf import descriptor_pb2, message_factory, struct_pb2
from mcap.writer import Writer
from pyarrow import parquet

from instructmove_ros import interface
from instructmove_ros.config import Config, robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.recording.mcap_file import EpisodeFile
from instructmove_ros.data.result import Result
from instructmove_ros.tasks.judge.verdict import Verdict
from support.scenes import spec_for

START = 1_700_000_000 * 10**9
STEPS = np.arange(13) / 30
DEPTH = 300


def camera_image(number, camera=0, size=(64, 48)):
    """The top half shows a number's bits. The lower half is red, green or blue, by camera."""
    pixels = np.zeros((2, 8, 3), np.uint8)
    pixels[0] = 255 * np.unpackbits(np.uint8(number))[:, None]
    pixels[1, :, camera] = 255
    return cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)


def number_in(pixels):
    height, width, _ = pixels.shape
    return np.packbits(pixels[height // 4, width // 16 :: width // 8, 1] > 127)[0]


def chart(lens):
    """What a lens sees of a plane whose red grows to the right, and whose green grows downwards."""
    rows, columns = np.indices((lens.height, lens.width))
    across, down = (columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy
    return np.clip(np.round(128 + 100 * np.dstack([across, down, 0 * down])), 0, 255).astype("u1")


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels[..., ::-1])[1].ravel()


def pose(arm, seconds, offset=0.0):
    """Joint 1 is a tenth of the time, and the gripper is a quarter open."""
    return np.array([seconds / 10 + offset, *arm.home[1:-1], arm.max_opening / 4])


def record(folder, seed=0, *, robot="dual_piperx", size=(64, 48), line=None, **options):
    """Commands are 0.5 ahead of the state. `line` is what results.jsonl says differently.

    `state` and `command` give other positions, from an arm and the time. With `lenses`, each
    camera publishes its own, and shows the chart.
    """
    state, command = options.pop("state", pose), options.pop("command", partial(pose, offset=0.5))
    facts = {"format": "1", "start": str(START)} | options.pop("facts", {})
    streams = {key: options.pop(key, STEPS) for key in ("joints", "frames")}
    commands = options.pop("commands", streams["joints"][:-1])
    command_topic = options.pop("command_topic", interface.joint_command)
    extra, success = options.pop("extra", ()), options.pop("success", True)
    config, lenses = options.pop("config", Config()), options.pop("lenses", {})
    fields = {"seed": seed, "instruction": f"pick up thing {seed}"}
    fields |= {key: options.pop(key) for key in ("task", "instruction", "split") if key in options}
    spec = spec_for("pick_category", 0).model_copy(update=fields)
    body = robot_of(config.for_robot(robot))
    spec = spec.model_copy(update={"robot": robot, "start": tuple(body.home)})
    verdict = Verdict(
        paper={}, strict={"lift_pick": success}, success=bool(success), wrong_objects=()
    )
    result = Result.of(
        spec, verdict, policy="expert", backend="sim", duration_ns=0, stop_reason="policy_finished"
    )
    result = Result.model_validate(dict(result.recorded()) | options)
    log = [(0, interface.SPEC, messages.text(spec.model_dump_json())), *extra]
    for name, arm in body.arms.items():
        for t in streams["joints"]:
            data = messages.joints(0, arm.joint_names, state(arm, t), np.full(len(arm.home), 0.1))
            log.append((t, interface.joint_states(name), data))
        for t in commands:
            data = messages.joints(0, arm.joint_names, command(arm, t))
            log.append((t, command_topic(name), data))
    depth = np.full(size[::-1], DEPTH, np.uint16)
    depth[:, size[0] // 2 + 1 :] = 3 * DEPTH
    for index, camera in enumerate(body.cameras):
        if camera in lenses:
            info = messages.camera_info(0, camera, lenses[camera])
            log.append((0, interface.camera_info(camera), info))
        for number, t in enumerate(streams["frames"]):
            pixels = chart(lenses[camera]) if lenses else camera_image(number, index, size)
            data = messages.jpeg(0, camera, jpeg(pixels))
            log.append((t, interface.compressed_color(camera), data))
            log.append((t, interface.depth(camera), messages.image(0, camera, depth)))
    end = max(t for t, _, _ in log)
    log.append((end, interface.VERDICT, messages.text(result.model_dump_json())))
    facts |= {"backend": result.backend, "config": config.model_dump_json()}
    file = EpisodeFile(folder / result.episode, facts)
    for t, topic, data in sorted(log, key=lambda entry: entry[0]):
        file.add(topic, START + round(t * 1e9), data)
    file.finish()
    with (folder / "results.jsonl").open("a") as results:
        results.write(result.model_copy(update=line).model_dump_json() + "\n")
    return folder / result.episode


def _orchard_types():
    """Field names and numbers are those of robo_orchard_schemas and of Foxglove's schemas."""
    file = descriptor_pb2.FileDescriptorProto(name="test.proto", package="test")
    kinds = descriptor_pb2.FieldDescriptorProto
    joint = file.message_type.add(name="JointState")
    joint.field.add(name="position", number=3, type=kinds.TYPE_FLOAT, label=1)
    joint.field.add(name="velocity", number=4, type=kinds.TYPE_FLOAT, label=1)
    file.message_type.add(name="Joints").field.add(
        name="states", number=2, type=kinds.TYPE_MESSAGE, type_name=".test.JointState", label=3
    )
    file.message_type.add(name="Image").field.add(
        name="data", number=2, type=kinds.TYPE_BYTES, label=1
    )
    lens = file.message_type.add(name="Lens")
    for number, name in enumerate(("width", "height"), 2):
        lens.field.add(name=name, number=number, type=kinds.TYPE_FIXED32, label=1)
    for number, name in enumerate("DK", 5):
        lens.field.add(name=name, number=number, type=kinds.TYPE_DOUBLE, label=3)
    types = message_factory.GetMessages([file])
    return types["test.Joints"], types["test.Image"], types["test.Lens"]


def record_orchard(path, facts, *, robot="dual_piperx", fingers=2, cameras=()):
    """At step k joint 1 is at k / 100, after an action of 0.5 + k / 100."""
    joints, image, lens = _orchard_types()
    franka = robot == "franka"
    usual = ("ext1", "wrist", "ext2") if franka else ("static", "left_hand", "right_hand")
    cameras = cameras or usual
    depth = np.full((48, 64), DEPTH, np.uint16)
    depth[0] = 65535
    log = [(0, "/meta_data", struct_pb2.Struct())]
    log[0][2].update(facts)
    for k in range(10):
        for folder, prefix in [("", "")] if franka else [("left/", "left_"), ("right/", "right_")]:
            rest = [0.2] * (6 if franka else 5)
            for topic, values in {
                f"/robot/{folder}joint_states": [k / 100, *rest, *[0.02, -0.02][:fingers]],
                f"/action/robot_state/{prefix}joint/joint_states": [0.5 + k / 100, *rest],
                f"/action/robot_state/{prefix}gripper/joint_states": [0.03, -0.03][:fingers],
            }.items():
                log.append((k, topic, joints(states=[{"position": value} for value in values])))
        for index, camera in enumerate(cameras):
            files = {"color": jpeg(camera_image(k, index)), "depth": cv2.imencode(".png", depth)[1]}
            info = lens(width=64, height=48, D=[0] * 5, K=[38, 0, 32, 0, 38, 24, 0, 0, 1])
            log.append((k, f"/observation/cameras/{camera}_camera/color_image/camera_info", info))
            for kind, data in files.items():
                topic = f"/observation/cameras/{camera}_camera/{kind}_image/image_raw"
                log.append((k, topic, image(data=data.tobytes())))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer, channels = Writer(file), {}
        writer.start()
        for k, topic, message in log:
            if topic not in channels:
                files = descriptor_pb2.FileDescriptorSet()
                message.DESCRIPTOR.file.CopyToProto(files.file.add())
                name = message.DESCRIPTOR.full_name
                schema = writer.register_schema(name, "protobuf", files.SerializeToString())
                channels[topic] = writer.register_channel(topic, "protobuf", schema)
            stamp = START + 1000 * round(k * 1e6 / 30)  # Their clock counts microseconds.
            writer.add_message(channels[topic], stamp, message.SerializeToString(), stamp)
        writer.finish()
    return path


def lines_in(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def columns_in(file):
    return {name: np.array(values) for name, values in parquet.read_table(file).to_pydict().items()}


def frames_in(file):
    """Each with its time."""
    with av.open(str(file)) as video:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode(video=0)]
