"""The USB-CAN adapters that are plugged into this machine, as sysfs describes them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SYSFS = Path("/sys")
CAN_TYPE = "280"  # ARPHRD_CAN.
BITRATE = 1_000_000
RESTART_MS = 100


@dataclass(frozen=True)
class CanAdapter:
    """One CAN interface of a USB adapter."""

    name: str
    index: int
    """The kernel's number for the interface. It survives a renaming, but not a replugging."""
    path: str
    """Its path in sysfs, which udev calls DEVPATH."""
    channel: str
    driver: str
    vendor: str
    product: str
    serial: str
    """Empty if the adapter has none."""
    port: str
    """The port on each hub that leads to it, such as 2.1."""

    @property
    def can_restart(self) -> bool:
        """Whether the kernel can restart it after bus errors. The maker's adapter uses gs_usb."""
        return self.driver != "gs_usb"

    def __str__(self) -> str:
        return f"{self.name} (USB port {self.port})"


def list_adapters() -> list[CanAdapter]:
    adapters = []
    for link in sorted(SYSFS.glob("class/net/*")):
        with suppress(OSError):  # It is not on USB, or has just been unplugged.
            if _read(link / "type") == CAN_TYPE:
                adapters.append(_adapter(link.resolve()))
    return adapters


def _adapter(interface: Path) -> CanAdapter:
    function = (interface / "device").resolve(strict=True)
    usb = function.parent
    return CanAdapter(
        name=interface.name,
        index=int(_read(interface / "ifindex")),
        path=f"/{interface.relative_to(SYSFS.resolve())}",
        channel=_read(interface / "dev_id"),
        driver=(function / "driver").resolve().name,
        vendor=_read(usb / "idVendor"),
        product=_read(usb / "idProduct"),
        serial=_read(usb / "serial") if (usb / "serial").exists() else "",
        port=_read(usb / "devpath"),
    )


def _read(attribute: Path) -> str:
    return attribute.read_text(errors="replace").rstrip()
