"""What rosbag2 expects of an MCAP file, beyond its messages."""

from collections.abc import Mapping
from functools import cache

import yaml
from mcap.records import Channel, Schema

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.interface import Topic

RECORD_NAME = "rosbag2"

_VERSION = 8  # The last with QoS policies as rmw's integers, which every distribution reads.
_RELIABLE, _BEST_EFFORT = _TRANSIENT_LOCAL, _VOLATILE = 1, 2
_COMMAND_TOPICS = interface.joint_command("").name, interface.leader_states("").name


def recorded_name(topic: Topic) -> str:
    """The topic's name in a bag: absolute, and without the namespace it was recorded in."""
    return "/" + topic.name.removeprefix("/")


@cache
def definition(message_type: str) -> bytes:
    return messages.typestore().generate_msgdef(message_type, ros_version=2)[0].encode()


def channel_metadata(topic: Topic) -> dict[str, str]:
    return {"offered_qos_profiles": _qos(topic), "topic_type_hash": _type_hash(topic.type)}


def topic_of(channel: Channel, schema: Schema) -> Topic:
    """The topic that an MCAP channel stores."""
    (qos,) = yaml.safe_load(channel.metadata["offered_qos_profiles"])
    return Topic(channel.topic, schema.name, qos["depth"], qos["durability"] == _TRANSIENT_LOCAL)


def bag_metadata(name: str, counts: Mapping[Topic, int], first: int, last: int) -> dict[str, str]:
    """The record that stands in for a bag folder's `metadata.yaml`."""

    def extent() -> dict[str, object]:
        return {
            "starting_time": {"nanoseconds_since_epoch": first},
            "duration": {"nanoseconds": last - first},
            "message_count": sum(counts.values()),
        }

    topics = [
        {
            "message_count": count,
            "topic_metadata": {
                "name": recorded_name(topic),
                "type": topic.type,
                "serialization_format": "cdr",
                "offered_qos_profiles": _qos(topic),
                "type_description_hash": _type_hash(topic.type),
            },
        }
        for topic, count in counts.items()
    ]
    bag = {
        "version": _VERSION,
        "storage_identifier": "mcap",
        **extent(),
        "topics_with_message_count": topics,
        "compression_format": "",  # Of whole files or single messages. MCAP's own does not count.
        "compression_mode": "",
        "relative_file_paths": [name],
        "files": [{"path": name, **extent()}],
        "custom_data": {},
        "ros_distro": "jazzy",
    }
    return {"serialized_metadata": yaml.safe_dump(bag)}


@cache
def _type_hash(message_type: str) -> str:
    return messages.typestore().hash_rihs01(message_type)


@cache
def _qos(topic: Topic) -> str:
    """The QoS profile, as YAML, that `ros2 bag play` will offer.

    That is the live topic's, except that whatever moves an arm is best effort. Our nodes subscribe
    reliably, so DDS never connects them to it, and playing a recording cannot drive a rig.
    """
    profile = {
        "history": 1,
        "depth": topic.depth,
        "reliability": _BEST_EFFORT if topic.name.endswith(_COMMAND_TOPICS) else _RELIABLE,
        "durability": _TRANSIENT_LOCAL if topic.latched else _VOLATILE,
        "deadline": {"sec": 0, "nsec": 0},
        "lifespan": {"sec": 0, "nsec": 0},
        "liveliness_lease_duration": {"sec": 0, "nsec": 0},
        "liveliness": 1,
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile])
