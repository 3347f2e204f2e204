"""How often the overhead camera reads a marker that lies on the table, by its side."""

from dataclasses import replace
from itertools import product

import click
import cv2
import numpy as np
from noisy_rig import NoisyRig

import sim_bridge  # noqa: F401  (Chooses the OpenGL backend.)
from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.objects.inventory.twins import Twin, build
from instructmove_ros.rig.tracking.marker_detection import detect_near
from instructmove_ros.rig.tracking.views import CameraView
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.layout import SPAWN_AREA
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Marker, SceneObject
from sim_bridge.renderer import Renderer

SIDES = {(640, 480): (20, 25, 30, 35, 40, 45), (1280, 720): (10, 12, 15, 18, 20)}
_AS_RECORDED = cv2.IMWRITE_JPEG_QUALITY, 90
_GRID = list(product(*map(np.linspace, *SPAWN_AREA, (3, 6))))
PLACES = _GRID[1:5] + _GRID[6:]  # The arms hide the two nearest corners.


def share_read(resolution: tuple[int, int], side: float, scenes: int) -> float:
    robot, spec = load_robot("dual_piperx"), make_spec("pick_category", 0)
    rig, rng = NoisyRig(spec, resolution), np.random.default_rng(0)
    card = build(
        "card", Twin(category="card", color="blue", length=0.085, width=0.085, height=0.002)
    )
    camera, read = robot.cameras["overhead"], []
    aside = robot.home
    aside[[0, 7]] = 2.4, -2.4  # Turned away from the table.
    for _ in range(scenes):
        cards = [
            SceneObject.of(card, *place, rng.uniform(-np.pi, np.pi)).model_copy(
                update={"id": str(number), "marker": Marker(id=int(number), side=side)}
            )
            for place, number in zip(PLACES, rng.permutation(50), strict=False)
        ]
        truth = Snapshot(0, aside, aside * 0, {item.id: item.pose for item in cards})
        (sensed,) = rig.render(
            [truth], Renderer(robot, cards, resolution, SimulationConfig(quality="fast"))
        )
        image = sensed.images[camera.name]
        _, jpeg = cv2.imencode(".jpg", image.color, _AS_RECORDED)
        image = replace(image, color=cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        view = CameraView.of(camera, image, camera.mount.matrix)
        read += [detect_near(view, item.marker, item.pose.position) is not None for item in cards]
    return float(np.mean(read))


@click.command(help=__doc__)
@click.option("--scenes", default=6, help=f"Each has {len(PLACES)} markers.")
def main(scenes: int) -> None:
    for (width, height), sides in SIDES.items():
        shares = (
            f"{side} mm {share_read((width, height), side / 1000, scenes):.0%}" for side in sides
        )
        print(f"{width}x{height}: {', '.join(shares)}")


if __name__ == "__main__":
    main()
