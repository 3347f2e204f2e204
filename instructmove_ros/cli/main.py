"""The command group. Other packages add verbs through the `instructmove.commands` entry point."""

import io
import os
import signal
import sys
from importlib.metadata import entry_points

import click

from instructmove_ros import __version__
from instructmove_ros.cli import (
    calibrate,
    commission,
    doctor,
    entropy,
    export,
    launch,
    objects,
    plan,
    recordings,
    replay,
    report,
    review,
    scenes,
    serve,
    wording,
)
from instructmove_ros.errors import EXIT_USER_ERROR, InstructMoveError, explain
from instructmove_ros.utils.interrupts import handle_interrupts
from instructmove_ros.utils.process_exit import exit_with


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def instructmove() -> None:
    """Measure whether robot policies follow their instructions."""


for _command in (
    launch.demo,
    launch.launch,
    scenes.scenes,
    objects.objects,
    wording.wording,
    entropy.entropy,
    plan.plan,
    plan.override,
    report.report,
    review.review,
    recordings.judge,
    recordings.inspect,
    recordings.recover,
    replay.replay,
    export.export,
    serve.serve,
    doctor.doctor,
    commission.commission,
    calibrate.calibrate,
):
    instructmove.add_command(_command)
# Our matrices are small, and threads only make them slower; work is spread over processes.
# NumPy reads this when it is imported, which loading an entry point may do.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
for _entry in entry_points(group="instructmove.commands"):
    instructmove.add_command(_entry.load(), _entry.name)
for _entry in entry_points(group="instructmove.objects"):
    objects.objects.add_command(_entry.load(), _entry.name)


# Faults in a path for which pathlib raises no OSError, by the words that it uses.
_BAD_PATHS = {
    "embedded null": "a path holds a NUL character; remove it",
    "Could not determine home directory": "a path begins with ~ and no user's name; write it out",
    "Symlink loop": "a path's links lead in a circle; mend them",
}


def main() -> None:
    handle_interrupts()
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # It may lack an object's letters.
    exit_with(_run())


def _run() -> int:
    """Gives the exit status."""
    try:
        return instructmove(prog_name="instructmove", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        click.echo(f"Error: {error.format_message()}", err=True)
    except click.Abort:
        return 128 + signal.SIGINT
    except (InstructMoveError, OSError) as error:
        click.echo(f"Error: {explain(error)}", err=True)
    except (ValueError, RuntimeError) as error:
        cause = next((cause for words, cause in _BAD_PATHS.items() if words in str(error)), None)
        if cause is None:
            raise
        click.echo(f"Error: {cause}", err=True)
    return EXIT_USER_ERROR


if __name__ == "__main__":
    main()
