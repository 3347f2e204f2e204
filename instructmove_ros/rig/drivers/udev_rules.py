"""The udev rules that name each CAN adapter and bring it up whenever it is plugged in."""

import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers.can_adapters import BITRATE, CAN_TYPE, RESTART_MS, CanAdapter

RULES_FOLDER = Path("/etc/udev/rules.d")
RULES_FILE = "80-instructmove-can.rules"

_HEADER = "# Written by `instructmove doctor --name-buses`. Each line is for one CAN adapter.\n"
# udev gives a meaning to quotes, $, %, |, *, ? and brackets, and splits a command at spaces.
_PLAIN = re.compile(r"[\w.:-]+", re.ASCII)
_NAME = re.compile(r"[A-Za-z_][\w.-]{0,14}", re.ASCII)
# The kernel hands out canN itself, so such a name may be taken by the time that udev wants it.
_RESERVED_NAME = re.compile(r"can\d+|lo|all|default")


@dataclass(frozen=True)
class UdevRule:
    """One line of a rules file, ours or the lab's own."""

    text: str

    @property
    def name(self) -> str | None:
        """The name that it gives an interface."""
        found = re.search(r'\bNAME\s*:?=\s*"([^"]*)"', self.text)
        return found[1] if found else None

    @property
    def sets_bitrate(self) -> bool:
        return bool(re.search(rf"\bbitrate {BITRATE}\b", self.text))

    def matches(self, adapter: CanAdapter) -> bool:
        """Whether it picks this adapter. Keys that do not tell adapters apart are passed over."""
        known = {key: [value] for key, value in _properties(adapter).items()}
        known["KERNELS"] = adapter.path.split("/")
        known["ENV{ID_SERIAL_SHORT}"] = [adapter.serial]
        return all(
            any(fnmatchcase(value, each) for value in known[key] for each in pattern.split("|"))
            for key, pattern in re.findall(r'([\w{}]+)\s*==\s*"([^"]*)"', self.text)
            if key in known
        )


def installed_rules(pattern: str = "*.rules") -> list[UdevRule]:
    """The rules on this machine that name an interface."""
    lines = []
    for file in sorted(RULES_FOLDER.glob(pattern)):
        with suppress(OSError):
            lines += file.read_text(errors="replace").replace("\\\n", "").splitlines()
    rules = (UdevRule(line) for line in lines if not line.lstrip().startswith("#"))
    return [rule for rule in rules if rule.name]


def require_nameable(role: str, bus: str) -> None:
    """Refuses a name that udev could not give, or would read as more than text."""
    remedy = f"set arms.buses.{role} to a name such as can_{role.removesuffix('er')}"
    if _RESERVED_NAME.fullmatch(bus):
        raise InstructMoveError(f"the kernel keeps the name {bus} for its own use; {remedy}")
    if not _NAME.fullmatch(bus):
        raise InstructMoveError(
            f"{bus!r} cannot name an interface, which takes a letter and up to 14 more letters, "
            f"digits, dots, hyphens or underscores; {remedy}"
        )


def needs_port(adapter: CanAdapter, connected: Sequence[CanAdapter]) -> bool:
    """Whether the adapter lacks a serial that tells it from the others."""
    return not _PLAIN.fullmatch(adapter.serial) or any(
        other.serial == adapter.serial and _socket(other) != _socket(adapter) for other in connected
    )


def rules_text(named: Mapping[str, CanAdapter], connected: Sequence[CanAdapter]) -> str:
    """A rules file for these adapters, by bus. It keeps our installed rules for any others."""
    rules = [_rule(bus, adapter, connected) for bus, adapter in named.items()]
    for rule, adapter in zip(rules, named.values(), strict=True):
        if any(rule.matches(other) for other in connected if other.index != adapter.index):
            raise InstructMoveError(
                f"this kernel does not tell the channels of {adapter} apart; "
                "use a newer kernel, or one adapter for each arm"
            )
    rules += [
        rule
        for rule in installed_rules(RULES_FILE)
        if rule.name not in named and not any(map(rule.matches, named.values()))
    ]
    return _HEADER + "".join(f"{rule.text}\n" for rule in rules)


def save_rules(text: str, folder: Path) -> Path:
    """Writes a new file in `folder`, under a name that no file has."""
    for number in itertools.count(1):
        path = folder / RULES_FILE.replace(".", f"-{number}." if number > 1 else ".")
        with suppress(FileExistsError), path.open("x") as file:
            file.write(text)
            break
    return path


def install_command(path: Path) -> str:
    """What installs a saved file. udev ignores the copy that it makes of an earlier one."""
    words = ["install", "-m", "644", "--backup=numbered", path, RULES_FOLDER / RULES_FILE]
    return f"sudo {shlex.join(map(str, words))} && sudo udevadm control --reload"


def _rule(bus: str, adapter: CanAdapter, connected: Sequence[CanAdapter]) -> UdevRule:
    keys = {"ACTION": "add", "SUBSYSTEM": "net", "ATTR{type}": CAN_TYPE} | _properties(adapter)
    if needs_port(adapter, connected):
        # By controller and port, since the numbers of USB buses can change at a restart.
        keys["DEVPATH"] = f"{_socket(adapter)[0]}/usb*"
        del keys["ATTRS{serial}"]
    else:
        del keys["DEVPATH"], keys["ATTRS{devpath}"]
    # Some drivers refuse restart-ms, so it has a command of its own, whose failure does no harm.
    settings = [f"type can restart-ms {RESTART_MS}"] if adapter.can_restart else []
    settings.append(f"up type can bitrate {BITRATE}")
    words = [f'{key}=="{value}"' for key, value in keys.items()]
    words.append(f'NAME:="{bus}"')  # Final, so that another tool's rule cannot rename it.
    words += [f'RUN+="/sbin/ip link set dev {bus} {each}"' for each in settings]
    return UdevRule(", ".join(words))


def _properties(adapter: CanAdapter) -> dict[str, str]:
    """What tells an adapter from others, by udev's keys."""
    return {
        "DEVPATH": adapter.path,
        "ATTR{dev_id}": adapter.channel,
        "ATTRS{idVendor}": adapter.vendor,
        "ATTRS{idProduct}": adapter.product,
        "ATTRS{serial}": adapter.serial,
        "ATTRS{devpath}": adapter.port,
    }


def _socket(adapter: CanAdapter) -> tuple[str, str]:
    """Where it is plugged in: the USB controller's path, and the port."""
    return re.split(r"/usb\d+/", adapter.path)[0], adapter.port
