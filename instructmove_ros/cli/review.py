"""The command that serves the review page."""

from pathlib import Path

import click

from instructmove_ros.errors import InstructMoveError


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--audit", is_flag=True, help="Serve only the audit, and no verdict or policy.")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="0 takes a free one.")
def review(folder: Path, port: int, *, audit: bool) -> None:
    """Watch, edit and audit the takes or trials at or under FOLDER, in a browser."""
    import signal
    from contextlib import closing, suppress

    from instructmove_ros.evaluation.review.routes import review_routes
    from instructmove_ros.evaluation.review.runs import find_run_folders
    from instructmove_ros.rig.console.local_server import LocalServer
    from instructmove_ros.utils.parallel.shards import refuse_ungathered

    refuse_ungathered(folder, below=False)
    if next(find_run_folders(folder), None) is None:
        raise InstructMoveError(
            f"there is no results.jsonl at or under {folder}; give a run's folder"
        )
    routes = review_routes(folder, beside_rig=False, audit_only=audit)
    server = LocalServer([routes], port, "review page", "--port")
    with closing(server), suppress(KeyboardInterrupt):
        click.echo(f"Review page: {server.url}review/\nPress Ctrl-C to end.")
        while True:
            signal.pause()
