"""Collection or trials on the emulated rig, under seeded faults. Exits 1 on a violation.

Further KEY:=VALUE arguments go to the launch. The run folder is in memory, and takes about 100 MB
a minute. It needs Linux's user namespaces.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import audit
import click
import rclpy
from control import control
from disk import Disk, mount
from faults import GENTLE, KINDS, Campaign, Fault, schedule
from monitor import CHECKS
from rig import Rig

from instructmove_ros.nodes.bringup.environment import node_environment

_INSIDE = "INSTRUCTMOVE_ENDURANCE"
_LAUNCHES = {
    "collection": ("teleop", ["leader:=scripted"]),
    "trials": ("evaluate", ["policy:=expert", "seed:=0"]),
}
# A lab's few objects, since the whole library would take hours to fill the nodes' bounded caches.
_OBJECTS = Path(__file__).absolute().parents[2] / "config/inventory.csv"
_ARGUMENTS = ["task:=place_a2b", f"objects:={_OBJECTS}", "episodes:=1000", "resolution:=160x120"]
_GROWTH, _LONG_ENOUGH = 1.0, 5.0  # Megabytes a minute, and the minutes that it takes to tell.


@click.command(help=__doc__)
@click.argument("work", type=click.Choice(list(_LAUNCHES)))
@click.argument("arguments", nargs=-1, metavar="[KEY:=VALUE]...")
@click.option("--minutes", default=30.0, help="Longer, if it takes that to meet every kind.")
@click.option("--calm", default=1 / 3, help="The share of them, at the end, without kills.")
@click.option("--seed", default=0)
@click.option(
    "--fault",
    "chosen",
    type=(click.Choice(KINDS), str, click.Choice(["moving", "gripping", "saving"]), float),
    multiple=True,
    help="Kind, target, moment and seconds. These then take the schedule's place.",
)
def main(work: str, arguments: tuple[str, ...], **plan: object) -> None:
    _isolate()
    logs = Path(tempfile.mkdtemp(prefix="endurance-"))
    disk, (launch, usual) = Disk(logs / "disk"), _LAUNCHES[work]
    rows = {"control": control()}
    rclpy.init()
    with closing(Rig(launch, [*_ARGUMENTS, *usual, *arguments], disk.path / "run", logs)) as rig:
        campaign = _endure(rig, disk, **plan)
    rows |= _findings(rig, campaign, logs, trials=work == "trials")
    for name, (seen, wrong) in rows.items():
        print(f"{name:18} {f'{len(wrong)} WRONG' if wrong else 'ok':9} {seen}")
        print("".join(f"    {line}\n" for line in wrong[:5]), end="")
    print(f"Logs: {logs}")
    sys.exit(any(wrong for _, wrong in rows.values()))


def _isolate() -> None:
    """Starts again with a network, mounts and shared memory of its own, which end with it."""
    if _INSIDE not in os.environ:
        environment = os.environ | node_environment("localhost") | {_INSIDE: "1"}
        words = ["unshare", "--map-root-user", "--mount", "--net", *sys.orig_argv]
        os.execvpe(words[0], [*words[:4], sys.executable, *words[5:]], environment)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, timeout=30)
    mount(Path("/dev/shm"), "mode=1777")


def _endure(
    rig: Rig, disk: Disk, minutes: float, calm: float, seed: int, chosen: tuple
) -> Campaign:
    campaign, rng = Campaign(rig, disk), random.Random(seed)
    faults: Iterator[Fault] = schedule(rig.names, KINDS, rng)
    faults = (Fault(*each) for each in chosen) if chosen else faults
    campaign.run(faults, rig.began + 60 * minutes * (1 - calm), len(chosen or KINDS))
    campaign.run_gently(schedule(rig.names, GENTLE, rng), time.monotonic() + 60 * minutes * calm)
    rig.finish()
    rig.say("the end")
    return campaign


def _findings(rig: Rig, campaign: Campaign, logs: Path, *, trials: bool) -> dict:
    run, log, monitor = rig.run_folder, rig.log.read_text(), rig.monitor
    counts = (campaign.struck, campaign.moments, monitor.counts)
    faults, moments, watched = (", ".join(f"{n} {k}" for k, n in c.items()) for c in counts)
    slowest = max(campaign.recoveries, default=0)
    rows = {
        "faults": (f"{faults}; {moments}", []),
        "back at work": (
            f"{rig.launches} launches, {rig.resumes} resumes, within {slowest:.0f} s",
            campaign.failures,
        ),
        "clean exits": (
            f"{shutil.disk_usage('/dev/shm').used >> 20} MB in /dev/shm at the end",
            rig.orphans + ["a traceback is in the log"] * log.count("Traceback"),
        ),
        "monitor": (watched, ["it saw no target"] * (not monitor.counts["targets"])),
    }
    for check in CHECKS:
        rows[f"  {check}"] = (
            "",
            [f"[{t - rig.began:.1f} s] {x}" for t, x in monitor.breaches[check]],
        )
    rows["results"] = audit.ledger(run, rig.begun, rig.lines, log, trials=trials)
    rows["partial files"] = audit.recovery(run)
    rows["episodes"] = audit.episodes(run, run.parent / "export")
    for file in run.glob("*.jsonl"):
        shutil.copy(file, logs)
    (logs / "memory.json").write_text(json.dumps(list(rig.memory.items())))
    for name, (minutes, size, slope) in sorted(audit.slopes(rig.memory).items()):
        short = bool(minutes < _LONG_ENOUGH)
        seen = f"{size:4.0f} MB {slope:+6.2f} MB/min over {minutes:.1f} min"
        seen += ", too short to judge" * short
        rows[name] = seen, ["its memory grows"] * bool(slope > _GROWTH and not short)
    return rows


if __name__ == "__main__":
    main()
