"""The command that calibrates the rig."""

from pathlib import Path

import click

from instructmove_ros import user_options
from instructmove_ros.backends import Backend
from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError, choose

_CAMERA_MODES = {
    "real": {"resolution": "1280x720", "camera_rate": "15"},
    "emulated": {"resolution": "640x480", "camera_rate": "5"},  # What two cores can draw.
}
_WARNING = (
    "Each arm will turn a little, open its gripper and move over the table, for a few minutes."
    "\nWith the default poses, they sweep from 0.3 m behind the bases to 0.5 m ahead, 0.55 m to "
    "each side of the middle, and 0.6 m up. They leave 14 cm for a camera's stand, under "
    "and behind it.\nClear that space of all else, and stand back. Ctrl-C stops them."
)
_BY_RULER = (
    "No arm carries a camera, so measure the board into place: {}, and the printed ruler "
    "square to the robot and nearest it."
)


@click.command()
@click.option("--pdf", type=Path, metavar="FILE", help="Write the board to print, and do no more.")
@options.config
@options.of(user_options.ROBOT, help="dual_piperx or piperx. By default, the config's.")
@click.option("--backend", default="real", metavar="NAME", help="real or emulated.")
@click.option(
    "--out", type=Path, default="poses.yaml", metavar="FILE", help="An earlier one is kept too."
)
@click.option("--square", metavar="MM", help="The measured size of a square.  [default: 35]")
@click.option(
    "--resolution", metavar="WxH", help="Of every camera.  [default: 1280x720; emulated, 640x480]"
)
@click.option("--inject", default="", metavar="FAULTS", help="To rehearse with, on emulated.")
@click.option(
    "--scenery/--no-scenery",
    default=True,
    help="Capture the table and the surroundings for the simulator, or keep the config's.",
)
@options.of(user_options.PLANNER)
@options.yes
def calibrate(
    pdf: Path | None,
    config: Path | None,
    robot: str | None,
    backend: str,
    out: Path,
    square: str | None,
    resolution: str | None,
    inject: str,
    planner: str | None,
    *,
    scenery: bool,
    yes: bool,
) -> int:
    """Find the cameras, their lenses, the bases and the table from a printed board."""
    from instructmove_ros.cli.rig_job import RigJob
    from instructmove_ros.config import robot_of
    from instructmove_ros.rig.calibration.board import parse_square, place_in_words
    from instructmove_ros.rig.calibration.output import check_writable
    from instructmove_ros.rig.calibration.stands import hung_camera_warnings

    if pdf:
        return _write_board(pdf.expanduser(), square)
    backend = choose("backend", backend, _CAMERA_MODES)
    given = {"backend": backend, "config": str(config or ""), **_CAMERA_MODES[backend]}
    given |= {"resolution": resolution} if resolution else {}
    given |= {"planner": planner or "", "board": str(Backend(backend).emulates_devices)}
    # The check of the joints would fault the arms for the very poses that are to be found.
    given |= {"check_joints": "false", "inject": inject, "robot": robot or ""}
    out = out.expanduser()
    own = {"out": str(out), "confirmed": "true", "scenery": str(scenery)}
    own |= {} if square is None else {"square": square}
    job = RigJob("calibrator", given, own, without=("tracker",))
    if config and out.resolve() == config.expanduser().resolve():
        raise InstructMoveError(f"{out} is the configuration itself; give --out another name")
    check_writable(out)
    if square is not None:
        parse_square(square)
    rig = robot_of(job.config)
    by_ruler = [] if rig.arms_with_cameras else [_BY_RULER.format(place_in_words(rig))]
    return job.run("\n".join([*by_ruler, _WARNING, *hung_camera_warnings(rig)]), yes=yes)


def _write_board(path: Path, square: str | None) -> int:
    from instructmove_ros.rig.calibration.output import save
    from instructmove_ros.rig.calibration.pdf import board_pdf

    if square:
        raise InstructMoveError("--square is the size that you measure after printing; omit it")
    others = click.get_current_context().params.keys() - {"pdf"}
    options.refuse_typed(others, "cannot go with --pdf, which only writes the board")
    click.echo(f"{save(path, board_pdf())}. Print it at 100%, on A4 or Letter.")
    return 0
