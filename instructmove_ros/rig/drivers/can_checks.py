"""Checks the arms' CAN buses: that each is its own device, is up, and would survive a replug."""

import json
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from instructmove_ros.config.arms import ArmsConfig
from instructmove_ros.rig.drivers.can_adapters import BITRATE, RESTART_MS, CanAdapter, list_adapters
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.rig.drivers.realsense_devices import one_line
from instructmove_ros.rig.drivers.udev_rules import UdevRule, installed_rules

_NAME_BUSES = "run this again with --name-buses"
_IP_ERRORS = (OSError, subprocess.SubprocessError, ValueError)


def buses_in_use(arms: ArmsConfig) -> dict[str, str]:
    """Each bus by its role, which is its key in `arms.buses`."""
    for_leaders = arms.leaders and arms.wiring != "shared_bus"
    return {role: bus for role, bus in arms.buses if for_leaders or not role.endswith("_leader")}


def arm_name(role: str) -> str:
    return role.replace("_", " ") if role.endswith("_leader") else f"{role} arm"


def check_devices_differ(arms: ArmsConfig) -> Iterator[CheckResult]:
    """Finds roles whose names lead to one interface, as an altname does."""
    links: dict[str, dict[str, Any]] = {}
    if arms.interface == "socketcan":
        with suppress(*_IP_ERRORS):  # `check_link` reports those.
            links = _links()
    roles = defaultdict(list)
    for role, bus in buses_in_use(arms).items():
        roles[links[bus]["ifname"] if bus in links else bus].append(f"arms.buses.{role}")
    for device, keys in roles.items():
        if len(keys) > 1:
            text = f"{' and '.join(keys)} name one device, {device}; give each arm its own adapter"
            yield CheckResult("problem", "buses", text)


def check_link(bus: str, role: str) -> CheckResult:
    """Checks one SocketCAN interface, as `ip` reports it. `role` is its key in `arms.buses`."""
    try:
        links = _links()
    except _IP_ERRORS as error:
        text = f"`ip` cannot show it ({one_line(error)}); run: sudo apt install iproute2"
        return CheckResult("warning", bus, text)
    if links.get(bus, {}).get("link_type") == "can":
        return _judge_link(bus, links[bus])
    found = "is not a CAN interface" if bus in links else "does not exist"
    buses = sorted({link["ifname"] for link in links.values() if link.get("link_type") == "can"})
    if not buses:
        return CheckResult("problem", bus, f"{found}, and no CAN adapter is connected; plug it in")
    remedy = f"set arms.buses.{role} to its adapter's name (there are {', '.join(buses)})"
    if bus not in links:
        remedy = f"plug its adapter in, or {_NAME_BUSES} (there are {', '.join(buses)})"
        if role.endswith("_leader"):
            remedy += ". Without leader arms, set arms.leaders: false"
    return CheckResult("problem", bus, f"{found}; {remedy}")


def check_rules(arms: ArmsConfig) -> Iterator[CheckResult]:
    """Checks that udev would give each connected USB adapter its name again, and bring it up."""
    adapters = list_adapters() if arms.interface == "socketcan" else []
    rules, buses = installed_rules(), buses_in_use(arms).values()
    findings = defaultdict(list)
    for adapter in adapters:
        if adapter.name in buses:
            findings[_rule_fault(adapter, rules, adapters)].append(adapter.name)
    for fault, names in findings.items():
        listed = ", ".join(names)
        if fault:
            yield CheckResult("warning", "udev rules", f"{fault.format(listed)}; {_NAME_BUSES}")
        else:
            yield CheckResult("ok", "udev rules", f"they name and bring up {listed}")


def _rule_fault(adapter: CanAdapter, rules: list[UdevRule], connected: list[CanAdapter]) -> str:
    """What is wrong with an adapter's rules, if anything, with a field for the buses' names."""
    named = [rule for rule in rules if rule.name == adapter.name]
    own = [rule for rule in named if rule.matches(adapter)]
    if not named:
        return "none names {}, so a replugged adapter would come back unnamed and down"
    if not own:
        return "those for {} are out of date, and match another adapter or USB port"
    if any(rule.matches(other) for rule in named for other in connected if other != adapter):
        return "those for {} match more than one adapter, so the arms could be swapped"
    if not any(rule.sets_bitrate for rule in own):
        return "none brings {} up at 1 Mbit/s, so a replugged adapter may stay down"
    return ""


def _links() -> dict[str, dict[str, Any]]:
    """What `ip` shows of each interface, under its name and under each of its altnames."""
    command = ["ip", "-json", "-details", "link", "show"]
    output = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout
    links = (link for link in json.loads(output) if "ifname" in link)
    return {name: link for link in links for name in (link["ifname"], *link.get("altnames", ()))}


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
    reset = f"run: {ip} down && {ip} up type can bitrate {BITRATE}"
    if not up:
        return CheckResult("problem", bus, f"is down; {reset}")
    if bitrate != BITRATE:
        return CheckResult("problem", bus, f"runs at {bitrate} bit/s, not 1 Mbit/s; {reset}")
    if "LISTEN-ONLY" in data.get("ctrlmode", ()):
        return CheckResult("problem", bus, f"only listens; {reset} listen-only off")
    if (state := data.get("state")) in ("BUS-OFF", "ERROR-PASSIVE"):
        text = f"is {state.lower()}; check the arm's power and CAN cable, then {reset}"
        return CheckResult("problem" if state == "BUS-OFF" else "warning", bus, text)
    if any(each.name == link["ifname"] and not each.can_restart for each in list_adapters()):
        return CheckResult("ok", bus, "is up at 1 Mbit/s")
    if not data.get("restart_ms"):
        restart = f"{ip} down; {ip} type can restart-ms {RESTART_MS}; {ip} up"
        text = f"would stay off after bus errors; if the adapter can restart, run: {restart}"
        return CheckResult("warning", bus, text)
    return CheckResult("ok", bus, f"is up at 1 Mbit/s, with restart-ms {data['restart_ms']}")
