"""Checks the arms' SocketCAN interfaces."""

import json
import shlex
import subprocess
from typing import Any

from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.rig.drivers.realsense_devices import one_line

_BITRATE = 1_000_000
_RESTART_MS = 100


def check_link(bus: str, role: str) -> CheckResult:
    """Checks one SocketCAN interface, as `ip` reports it. `role` is its key in `arms.buses`."""
    try:
        command = ["ip", "-json", "-details", "link", "show"]
        output = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout
        links = {link["ifname"]: link for link in json.loads(output) if "ifname" in link}
    except (OSError, subprocess.SubprocessError, ValueError) as error:
        text = f"`ip` cannot show it ({one_line(error)}); run: sudo apt install iproute2"
        return CheckResult("warning", bus, text)
    buses = [name for name, link in links.items() if link.get("link_type") == "can"]
    if bus in buses:
        return _judge_link(bus, links[bus])
    found = "is not a CAN interface" if bus in links else "does not exist"
    if not buses:
        return CheckResult("problem", bus, f"{found}, and no CAN adapter is connected; plug it in")
    remedy = f"set arms.buses.{role} to its adapter's name (there are {', '.join(buses)})"
    if bus not in links:
        rename = f"sudo ip link set OLD down && sudo ip link set OLD name {shlex.quote(bus)}"
        remedy += f", or rename that: {rename}"
    return CheckResult("problem", bus, f"{found}; {remedy}")


def _judge_link(bus: str, link: dict[str, Any]) -> CheckResult:
    ip = f"sudo ip link set {shlex.quote(bus)}"
    up = "UP" in link.get("flags", ())
    details = link.get("linkinfo", {})
    if details.get("info_kind") != "can":  # A virtual or serial-line bus has no settings here.
        if not up:
            return CheckResult("problem", bus, f"is down; run: {ip} up")
        text = "is up, with no known bit rate; make sure it is 1 Mbit/s"
        return CheckResult("warning", bus, text)
    data = details.get("info_data", {})
    bitrate = data.get("bittiming", {}).get("bitrate") or data.get("bittiming_bitrate")
    # Adapters that cannot restart refuse the whole command, so restart-ms is left out of this one.
    reset = f"run: {ip} down && {ip} up type can bitrate {_BITRATE}"
    if not up:
        return CheckResult("problem", bus, f"is down; {reset}")
    if bitrate != _BITRATE:
        return CheckResult("problem", bus, f"runs at {bitrate} bit/s, not 1 Mbit/s; {reset}")
    if "LISTEN-ONLY" in data.get("ctrlmode", ()):
        return CheckResult("problem", bus, f"only listens; {reset} listen-only off")
    if (state := data.get("state")) in ("BUS-OFF", "ERROR-PASSIVE"):
        text = f"is {state.lower()}; check the arm's power and CAN cable, then {reset}"
        return CheckResult("problem" if state == "BUS-OFF" else "warning", bus, text)
    if not data.get("restart_ms"):
        restart = f"{ip} down; {ip} type can restart-ms {_RESTART_MS}; {ip} up"
        text = f"would stay off after bus errors; if the adapter can restart, run: {restart}"
        return CheckResult("warning", bus, text)
    return CheckResult("ok", bus, f"is up at 1 Mbit/s, with restart-ms {data['restart_ms']}")
