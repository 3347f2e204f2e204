"""Each option that the command line, the launches and a plan share, stated once.

`cli/options.py` makes `--name` of these, `nodes/bringup/arguments.py` makes `name:=`, and the
models that validate them, which are also a plan's keys, take their defaults from here. It imports
nothing, so that `--help` comes at once.
"""

from typing import Any, NamedTuple

DEFAULT_ROBOT = "dual_piperx"
DEFAULT_EPISODES = 10
DEFAULT_TIME_LIMIT = 20.0
ROBOFOLLOW_TIME_LIMIT = 30.0  # Its 500 targets, each held for 15 steps at 250 Hz.
SLOWEST_REPLAY = 0.1  # A share of the recorded speed.
EVALUATION_SEED = 100_000
"""Where trials begin by default. Demonstrations begin at 0."""


class Option(NamedTuple):
    """An option's name, its default and its help."""

    name: str
    default: Any
    """As a user would type it. It is empty if there is none, or if other options decide it."""
    description: str
    metavar: str = "NAME"


# The rig.
BACKEND = Option("backend", "sim", "What stands behind the topics: sim, emulated or real.")
CONFIG = Option("config", "", "A rig configuration file; see config/rig.yaml.", "FILE")
RESOLUTION = Option(
    "resolution",
    "",
    "Of the cameras and a policy's images. By default the config's, or on sim the policy's.",
    "WxH",
)
PLANNER = Option("planner", "", "builtin or moveit. By default, the config's.")
TRACKING = Option(
    "tracking", "", "Where object poses come from: truth, or rgbd, as always on real."
)
ROBOT = Option(
    "robot", "", f"{DEFAULT_ROBOT}, piperx, or on sim also franka. By default, the config's."
)
RVIZ = Option("rviz", "false", "Open RViz.")
VIEWER = Option("viewer", "false", "Open MuJoCo's window.")

# The scenes.
TASK = Option(
    "task",
    "pick_category",
    "Such as pick_category, pick_attribute, pick_spatial, place_a2b, robofollow/<1-4>/<L0-L3>, "
    "robofollow for all 16 of those, robofollow/train, or your own as package.module:function; "
    "several with commas.",
)
SPLIT = Option("split", "seen", "seen, unseen_instance or unseen_category.")
SEED = Option(
    "seed", "", f"Of the first scene. By default 0, or {EVALUATION_SEED} for trials.", "N"
)
EPISODES = Option("episodes", "", f"For each task. By default, {DEFAULT_EPISODES}.", "N")
ROUNDS = Option("rounds", "", "In place of episodes: how often each RoboFollow task is asked.", "N")
OBJECTS = Option(
    "objects",
    "built-in",
    "built-in, an inventory file, a folder of imported objects, or a module of categories; "
    "several with commas.",
    "LIBRARIES",
)
LANGUAGE = Option("language", "given", "given, swapped, generic, empty or absent.")
WORDING = Option(
    "wording",
    "seen",
    "seen, unseen, caption, unseen_caption, or a file of your own; see `instructmove wording`.",
    "NAME|FILE",
)
RANDOMIZE = Option(
    "randomize",
    "",
    "On sim: all, or any of light, table, textures, cameras, mass, friction, background, clutter, "
    "exposure, white_balance, blur and noise; with commas.",
    "KINDS",
)
TIME_LIMIT = Option(
    "time_limit",
    "",
    f"For each episode. By default {DEFAULT_TIME_LIMIT:g} s, or {ROBOFOLLOW_TIME_LIMIT:g} s for "
    "RoboFollow.",
    "SECONDS",
)

# The policy, and how it is played.
POLICY = Option(
    "policy",
    "expert",
    "expert, blind, faulty, idle, lerobot:PATH, a URL such as openpi://HOST:PORT, or "
    "package.module:Class.",
    "[NAME=]POLICY",
)
NAME = Option("name", "", "What results call the policy.")
POLICY_ARGS = Option(
    "policy_args", "", "KEY=VALUE, for a class or to change a checkpoint's config.", "KEY=VALUE"
)
MANIFEST = Option("manifest", "", "The export that it was trained on, or its manifest.", "PATH")
LAYOUT = Option("layout", "", "The server's keys: a preset or a file. By default, the protocol's.")
EXECUTION = Option("execution", "sync", "sync waits for each chunk; async asks ahead and blends.")
HORIZON = Option(
    "horizon", "", "Rows to play before asking again. By default all, or half in async.", "N"
)
LATENCY = Option("latency", "0", "Seconds to charge for each answer, or measured.", "SECONDS")
TIMEOUT = Option("timeout", "15", "Seconds for an answer; ten times that for the first.", "SECONDS")
MAX_AGE = Option(
    "max_age", "", "Seconds after which an answer is discarded. By default, 1 in async.", "SECONDS"
)
PREFLIGHT = Option("preflight", "", "strict, warn or off. By default, warn on sim and else strict.")
PLAYING = (MANIFEST, LAYOUT, EXECUTION, HORIZON, LATENCY, TIMEOUT, MAX_AGE, PREFLIGHT)
TRAINING_SCENES = Option("training_scenes", "false", "Allow scenes that the policy was trained on.")
BASELINE = Option("baseline", "true", "Also play each scene with the blind policy, for the report.")
RECORD = Option("record", "false", "Keep each trial's recording and video.")
