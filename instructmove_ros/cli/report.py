"""The command that reports on run folders."""

from pathlib import Path

import click

from instructmove_ros.errors import InstructMoveError

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=_FOLDER, metavar="DIR...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to write. By default, report in the first DIR.",
)
def report(folders: tuple[Path, ...], out: Path | None) -> None:
    """Write a page and tables about the runs at or under each DIR."""
    from instructmove_ros.evaluation.report.findings import Report
    from instructmove_ros.evaluation.report.headlines import terminal_lines
    from instructmove_ros.evaluation.report.output_files import refuse_foreign_report
    from instructmove_ros.evaluation.report.runs import find_trials
    from instructmove_ros.evaluation.report.write import render_tables, write_page

    out = (out or folders[0] / "report").expanduser()
    sources = find_trials(folders)
    if (out / "results.jsonl").exists() and [each.path for each in sources] != [out.resolve()]:
        raise InstructMoveError(f"{out} is a run folder, with its own report; choose another --out")
    found = Report(sources)
    refuse_foreign_report(out)
    tables = render_tables(found, out)
    out.mkdir(parents=True, exist_ok=True)
    write_page(found, out)
    tables.write()
    for line in terminal_lines(found):
        click.echo("".join(filter(str.isprintable, line)))
    click.echo(f"Report: {click.format_filename((out / 'report.html').absolute())}")
