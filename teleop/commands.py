"""The `instructmove` command for collections."""

from pathlib import Path

import click

from instructmove_ros.errors import InstructMoveError


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
def restore(folder: Path, names: tuple[str, ...]) -> None:
    """Bring discarded takes back into a collection, or list them."""
    from instructmove_ros.data.results_folder import read_settings
    from instructmove_ros.evaluation.report.write import add_video, write_report
    from teleop.collection_folder import CollectionFolder

    settings = read_settings(folder)
    if settings["mode"] != "teleop":
        raise InstructMoveError(f"{folder} is not a collection of teleoperated demonstrations")
    collection = CollectionFolder(folder, settings)
    if not names:
        click.echo("\n".join(collection.discarded()) or "Nothing has been discarded.")
        return
    with collection.opened():
        for name in names:
            result = collection.restore(Path(name).name, replacing=False)
            add_video(folder, result)
            others = ", ".join(other.name for other in collection.other_takes(result))
            beside = f", beside {others} of the same scene" if others else ""
            click.echo(f"{name} restored{beside}")
        write_report(collection)
