"""`instructmove launch NAME KEY:=VALUE...`, without the emulator."""

from instructmove_ros.cli.main import main
from instructmove_ros.nodes.bringup import supervisor

_SUPERVISE = supervisor.supervise


def _without_emulator(processes: list, **options: bool) -> int:
    return _SUPERVISE([each for each in processes if each.name != "emulator"], **options)


if __name__ == "__main__":
    supervisor.supervise = _without_emulator
    main()
