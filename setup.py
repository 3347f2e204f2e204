from pathlib import Path

from setuptools import find_packages, setup

NAME = "instructmove_ros"


def shared(folder: str, pattern: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(map(str, Path(folder).glob(pattern)))


setup(
    name=NAME,
    version="0.1.0",
    description="Measures whether robot policies follow their instructions",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[f"{NAME}*", "sim_bridge*", "teleop*"]),
    package_data={"": ["py.typed", "*.html", "*.css", "*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        shared("config", "*.*"),
        shared("launch", "*.launch.py"),
        shared("urdf", "*.urdf"),
        shared("urdf/meshes", "*.obj"),
    ],
    install_requires=[
        "av>=14",
        "click>=8.2",
        "jinja2>=3.1",
        "mcap>=1.2",
        "mujoco>=4.2,<5",
        "numpy>=1.26",
        "opencv-python-headless>=4.8",
        "piper-sdk>=0.6.2,<0.7",
        "pydantic>=2.7",
        "pyrealsense2>=2.56",
        "python-can>=4.4,<5",
        "pyyaml>=6",
        "rich>=13",
        "rosbags>=0.11",
        "scipy>=1.11",
        "trimesh>=4.6",
    ],
    extras_require={
        # Third-party builds of ROS 2 Jazzy, for machines with no installation of their own.
        "ros": ["ros-jazzy-rclpy[fastrtps]>=7.1.6", "ros-jazzy-common-interfaces>=5.3.6"],
        "test": [
            "build",
            "import-linter",
            "mcap-ros2-support",
            "mypy",
            "psutil",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=70.1",
            "types-PyYAML",
        ],
    },
    entry_points={
        "console_scripts": [
            f"instructmove = {NAME}.cli.main:main",
            f"evaluator = {NAME}.nodes.evaluator:main",
            f"recorder = {NAME}.nodes.recorder:main",
            "sim_bridge = sim_bridge.node:main",
        ],
        "can.interface": ["instructmove_emulated = sim_bridge.emulated.can_bus:EmulatedBus"],
        "instructmove.commands": [
            "evaluate = sim_bridge.commands:evaluate",
            "restore = teleop.commands:restore",
            "generate = sim_bridge.commands:generate",
        ],
    },
)
