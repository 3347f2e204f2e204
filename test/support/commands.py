"""Runs the `instructmove` command, and reads what it leaves."""

import json
import subprocess
import sys

from click.testing import CliRunner

from instructmove_ros.cli import main
from support import warm_start
from support.paths import TESTS

COMMAND = [sys.executable, "-P", "-m", warm_start.MAIN]
WARM_NODES = [sys.executable, "-P", "-u", str(TESTS / "support/warm_nodes.py")]


def instructmove(*arguments, status=0, warm_nodes=False, **options):
    """Any option of `subprocess.run` but `cwd` and `input`, such as `env`, makes it start cold.

    A graph's nodes start cold, unless `warm_nodes`.
    """
    arguments = list(map(str, arguments))
    if options.keys() <= {"cwd", "input"} and not warm_nodes:
        done = warm_start.run(arguments, **options)
    else:
        options |= {"capture_output": True, "text": True, "timeout": warm_start.TIMEOUT}
        done = subprocess.run([*(WARM_NODES if warm_nodes else COMMAND), *arguments], **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def results_in(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def command(*words):
    """In this process. Gives its output, and raises what it raises."""
    done = CliRunner().invoke(main.instructmove, list(map(str, words)), standalone_mode=False)
    if done.exception:
        raise done.exception
    return done.output


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
