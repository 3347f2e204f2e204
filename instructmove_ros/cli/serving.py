"""Serving a policy class to other machines."""

from pathlib import Path

import click


@click.command()
@click.argument("policy", metavar="package.module:Class")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines connect.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--robot", default="dual_piperx", metavar="NAME", help="dual_piperx or franka.")
@click.option(
    "--manifest",
    type=Path,
    metavar="FILE|DIR",
    help="Of the policy's training data, or the export that holds it.  [default: the class's]",
)
@click.option(
    "--depth/--no-depth", default=True, help="Ask clients for depth, intrinsics and camera poses."
)
@click.option(
    "--clients",
    default=16,
    type=click.IntRange(1, 256),
    help="The most at once. Each gets an instance of the class.",
)
def serve(
    *,
    policy: str,
    host: str,
    port: int,
    robot: str,
    manifest: Path | None,
    depth: bool,
    clients: int,
) -> None:
    """Put a policy class behind the openpi protocol, until Ctrl-C."""
    import asyncio

    from instructmove_ros.learning.manifest import Manifest
    from instructmove_ros.policies.remote.server import PolicyServer
    from instructmove_ros.robot.embodiment import load_robot

    if not host.strip("[] "):
        raise click.BadParameter("name an address; 0.0.0.0 means every one", param_hint="--host")
    stated = Manifest.read(manifest) if manifest else None
    server = PolicyServer(
        policy.strip(), load_robot(robot), stated, clients=clients, depth=depth, say=click.echo
    )
    asyncio.run(server.run(host.strip("[] "), port))
