"""The two files that commissioning leaves: its report, and the configuration that it proposes."""

import os
import platform
import textwrap
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import yaml

from instructmove_ros import __version__
from instructmove_ros.rig.commissioning.checklist import CHECKS, ITEMS
from instructmove_ros.rig.commissioning.logbook import Finding, Logbook, doctor_line, line
from instructmove_ros.utils.files import write_atomic

REPORT, PROPOSAL = "report.txt", "rig.yaml"

_PACKAGES = {"piper-sdk", "python-can", "pyrealsense2", "numpy", "ros-jazzy-rclpy", "rclpy"}
_ARMS = {
    "untouched": "No arm was enabled or moved.",
    "holding": "The robot was left holding. Support each arm before you switch it off.",
    "parked": "The robot is parked, and may be switched off.",
}
_REHEARSAL = "This is a rehearsal on the emulated rig, and says nothing of real devices."


def write_files(log: Logbook, folder: Path) -> None:
    write_atomic(folder / PROPOSAL, proposal(log))
    write_atomic(folder / REPORT, "\n".join(_report(log)) + "\n")


def proposal(log: Logbook) -> str:
    """The proposed configuration, as YAML."""
    notes = [f"Proposed by `instructmove commission`, from {log.source or 'the defaults'}."]
    notes += [] if log.backend == "real" else [_REHEARSAL]
    notes += [f"{key} is set, since {each.reason}." for key, each in log.changes.items()]
    settings = log.settings | ({"poses": log.poses_file} if log.poses_file else {})
    heading = "".join(f"# {' '.join(note.split())}\n" for note in notes)
    return heading + yaml.safe_dump({"format": log.config.format} | settings, sort_keys=False)


def findings(log: Logbook, key: str) -> dict[str, Finding]:
    """A check's finding for every device, so that none that was left out goes unsaid."""
    check, found = CHECKS[key], log.findings.get(key, {})
    missing = Finding(result="not checked", text=check.by_hand or "the run did not get to it")
    return {device: found.get(device, missing) for device in check.devices(log.robot)}


def tally(log: Logbook) -> Counter[str]:
    results = [each.result for key in CHECKS for each in findings(log, key).values()]
    return Counter([*results, *(each.level for each in log.doctor if each.level != "ok")])


def summary(log: Logbook) -> Iterator[str]:
    """How the run ended, and all that needs the user's attention."""
    counts = tally(log)
    if log.stage != "done" or log.ending:
        yield textwrap.fill(f"It ended early: {log.ending or 'it was interrupted'}.", 100)
    yield _ARMS[log.arms]
    yield (
        f"Problems: {counts['problem']}. Warnings: {counts['warning']}. "
        f"Passed: {counts['ok']}. Not checked: {counts['not checked']}."
    )
    for level in ("problem", "warning"):
        yield from (doctor_line(each) for each in log.doctor if each.level == level)
        for title, checks in ITEMS.items():
            for key, check in checks.items():
                found = {d: f for d, f in findings(log, key).items() if f.result == level}
                for device, finding in found.items():
                    subject = f"item {title.partition('.')[0]}, {check.subject.format(device)}"
                    yield line(level, f"{subject}: {finding.text}")
                if found:
                    yield line("", f"Remedy: {check.remedy}")
    unchecked = [
        title.partition(".")[0]
        for title, checks in ITEMS.items()
        if any(f.result == "not checked" for key in checks for f in findings(log, key).values())
    ]
    yield line("not checked", f"all or part of items {', '.join(unchecked)}; see the report")
    for key, change in log.changes.items():
        yield line("proposed", f"{key}: {change.value}, since {change.reason}")


def _report(log: Logbook) -> Iterator[str]:
    yield f"Commissioning report, {log.began}"
    if log.backend != "real":
        yield _REHEARSAL
    yield from _section("Summary", summary(log))
    yield from _section("Software", (line(*pair) for pair in _software().items()))
    devices = map(doctor_line, log.doctor)
    yield from _section(
        "Devices and firmware: what `doctor` found at the start, and any later fault", devices
    )
    for title, checks in ITEMS.items():
        yield from _section(title, (text for key in checks for text in _check(log, key)))
    yield from _section("Questions and answers", (line(a, q) for q, a in log.answers))
    yield from _section("The nodes' last health", (line(*pair) for pair in log.health.items()))
    whole = log.config.model_dump(
        mode="json", exclude={"emulation"} if log.backend == "real" else None
    )
    text = yaml.safe_dump(whole, sort_keys=False, default_flow_style=None, width=80)
    title = f"Configuration: {log.source or 'the defaults'}, with the proposed changes"
    yield from _section(title, iter(textwrap.indent(text, "  ").splitlines()))


def _section(title: str, lines: Iterator[str]) -> Iterator[str]:
    yield from ("", title, "-" * min(len(title), 100))
    yield from list(lines) or ["  None."]


def _check(log: Logbook, key: str) -> Iterator[str]:
    check, found = CHECKS[key], findings(log, key)
    if not found:
        return
    for device, finding in found.items():
        yield line(finding.result, f"{check.subject.format(device)}: {finding.text}")
    yield line("", f"Limit: {check.limit}.")
    failed = any(each.result in ("warning", "problem") for each in found.values())
    yield line("", f"{'Remedy' if failed else 'If it fails'}: {check.remedy}")


@cache
def _software() -> dict[str, str]:
    installed = {
        each.name.lower().replace("_", "-"): each.version for each in distributions() if each.name
    }
    try:
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        system = platform.system()
    return {
        "instructmove": __version__,
        "system": f"{system}, kernel {platform.release()}, {platform.machine()}",
        "cores": str(os.cpu_count()),
        "Python": platform.python_version(),
        "ROS": os.environ.get("ROS_DISTRO", "none is sourced"),
        "packages": ", ".join(f"{n} {installed[n]}" for n in sorted(_PACKAGES & installed.keys())),
    }
