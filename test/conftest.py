import pytest

from instructmove_ros.robot.embodiment import load_robot


@pytest.fixture(scope="session")
def robot():
    return load_robot()
