"""`instructmove launch NAME KEY:=VALUE...`, without the emulator."""

from instructmove_ros.cli.main import main
from instructmove_ros.nodes.bringup import supervisor

if __name__ == "__main__":
    supervise = supervisor.supervise
    supervisor.supervise = lambda every: supervise([p for p in every if p.name != "emulator"])
    main()
