import sys
from pathlib import Path

from setuptools import find_packages, setup

NAME = "instructmove_ros"
RAY = ["ray>=2.61"]
IMPORT = ["coacd>=1.0.7", "fast-simplification>=0.1.9"]
PLUGIN = Path("plugins/lerobot_env_instructmove").absolute()
NODES = {
    "sim_bridge": "sim_bridge.node",
    "emulator": "sim_bridge.emulated.node",
    "viewer": "sim_bridge.viewer",
    **{
        file.stem: f"{package}.nodes.{file.stem}"
        for package in (NAME, "teleop")
        for file in sorted(Path(package, "nodes").glob("*.py"))
        if "__main__" in file.read_text(encoding="utf-8")
    },
}
# colcon runs this file itself, and keeps scripts out of PATH. pip goes through the build backend,
# and would put names such as `arm` and `console` in bin/.
UNDER_COLCON = "setuptools.build_meta" not in sys.modules


def shared(*folders: str) -> list[tuple[str, list[str]]]:
    files = [file for folder in folders for file in sorted(Path(folder).rglob("[!.]*.*"))]
    return [
        (f"share/{NAME}/{file.parent}", [str(file)])
        for file in files
        if file.is_file() and file.suffix != ".pyc"
    ]


setup(
    name=NAME,
    version="0.2.0",
    description="Measures whether robot policies follow their instructions",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[f"{NAME}*", "sim_bridge*", "teleop*"]),
    package_data={"": ["py.typed", "*.html", "*.css", "*.js", "*.csv", "templates/*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shared("config", "launch", "urdf"),
        *[("bin", ["scripts/instructmove"])] * UNDER_COLCON,
    ],
    install_requires=[
        "aiohttp>=3.10",
        "av>=14.2",
        "charset-normalizer>=3",
        "click>=8.2",
        "gymnasium>=1.0",
        "h5py>=3.10",
        "jinja2>=3.1",
        "lz4>=4",
        "mcap>=1.6",
        "msgpack>=1.0",
        "mujoco>=4.2,<5",
        "numpy>=1.26",
        "opencv-python-headless>=4.8",
        "pillow>=10.1",
        "piper-sdk>=0.6.2,<0.7",
        "protobuf>=4.25",
        "pyarrow>=15",
        "pydantic>=2.12",
        "pyopengl>=3.1.7",
        "pyrealsense2>=2.56",
        "python-can>=4.4,<5",
        "pyyaml>=6",
        "pyzmq>=26",
        "reportlab>=4",
        "rich>=13",
        "rosbags>=0.11",
        "scipy>=1.11",
        "trimesh>=4.6",
        "websockets>=15",
        "zstandard>=0.22",
    ],
    extras_require={
        # Third-party builds of ROS 2 Jazzy, for machines with no installation of their own.
        "ros": ["ros-jazzy-rclpy[fastrtps]>=7.1.6", "ros-jazzy-common-interfaces>=5.3.6"],
        "import": IMPORT,
        "ray": RAY,
        "lerobot": [
            "lerobot[training,diffusion,smolvla,pi]>=0.7.1,<0.8",
            f"{PLUGIN.name} @ {PLUGIN.as_uri()}",
        ],
        "example": ["torch>=2.4", "transformers>=5.22", "sentencepiece", "protobuf"],
        "sam": ["torch>=2.4", "transformers>=5.27"],
        "bench": ["scikit-learn>=1.4"],
        "test": [
            *IMPORT,
            *RAY,
            "build",
            "import-linter",
            "mcap-ros2-support",
            "mypy",
            "playwright",
            "psutil>=6",
            "pypdfium2",
            "pytest",
            "pytest-timeout",
            "pytest-xdist",
            "ruff",
            "setuptools>=68",
            "types-PyYAML",
            "types-reportlab",
            "wheel",
        ],
    },
    entry_points={
        "console_scripts": [
            f"instructmove = {NAME}.cli.main:main",
            *(f"{name} = {NAME}.nodes.bringup.ros2_run:main" for name in NODES if UNDER_COLCON),
        ],
        "instructmove.nodes": [f"{name} = {module}:main" for name, module in NODES.items()],
        "can.interface": ["instructmove_emulated = sim_bridge.emulated.can_bus:EmulatedBus"],
        "instructmove.objects": [
            "check = sim_bridge.assets.commands:check",
            "import = sim_bridge.assets.import_command:import_objects",
            "sheet = sim_bridge.assets.commands:sheet",
        ],
        "instructmove.simulators": [
            "baseline = sim_bridge.batch:play_baseline",
            "drawing = sim_bridge.devices:check_drawing",
            "evaluate = sim_bridge.jobs:evaluate",
            "generate = sim_bridge.jobs:generate",
        ],
        "instructmove.commands": [
            "evaluate = sim_bridge.commands:evaluate",
            "protocol = sim_bridge.commands:protocol",
            "restore = teleop.commands:restore",
            "generate = sim_bridge.commands:generate",
        ],
    },
)
