"""Where the package's data files are."""

from pathlib import Path

from instructmove_ros.errors import InstructMoveError


def share_path(relative: str) -> Path:
    """A file under `urdf/`, `config/` or `launch/`, in a checkout or an install prefix."""
    for parent in Path(__file__).resolve().parents:
        for root in (parent / "share" / "instructmove_ros", parent):
            if (root / "package.xml").is_file() and (root / relative).exists():
                return root / relative
    raise InstructMoveError(f"{relative} is missing from this installation; install it again")


def beside(file: Path, name: object) -> Path:
    """A path that is written in a file, followed from that file's folder."""
    return (file.parent / Path(str(name).strip()).expanduser()).resolve()
