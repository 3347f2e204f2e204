"""A sysfs tree of USB-CAN adapters and a folder of udev rules, in place of this machine's."""

import itertools
import shutil

from instructmove_ros.rig.drivers import can_adapters, udev_rules

CONTROLLER = "devices/pci0000:00/0000:00:14.0"


class UsbHost:
    def __init__(self, folder, monkeypatch):
        self.sysfs, self.rules = folder / "sys", folder / "rules.d"
        (self.sysfs / "class/net").mkdir(parents=True)
        self.rules.mkdir()
        monkeypatch.setattr(can_adapters, "SYSFS", self.sysfs)
        monkeypatch.setattr(udev_rules, "RULES_FOLDER", self.rules)
        self._indices, self._plugged = itertools.count(900), {}

    def plug(self, port, serial=None, name=None, driver="gs_usb", channels=(0,), bus=1):
        """Replaces whatever is in `port`. Like the kernel, it gives the lowest free canN."""
        self.unplug(port)
        usb = self._plugged[port] = self.sysfs / CONTROLLER / f"usb{bus}/{bus}-{port}"
        function = usb / f"{bus}-{port}:1.0"
        _write(usb, idVendor="1d50", idProduct="606f", devpath=port, serial=serial)
        function.mkdir()
        (function / "driver").symlink_to(self.sysfs / "bus/usb/drivers" / driver)
        for channel in channels:
            free = (f"can{n}" for n in itertools.count())
            named = name or next(n for n in free if not (self.sysfs / "class/net" / n).exists())
            interface = function / "net" / named
            _write(interface, type=280, ifindex=next(self._indices), dev_id=hex(channel))
            (interface / "device").symlink_to(function)
            (self.sysfs / "class/net" / named).symlink_to(interface)

    def unplug(self, port):
        if usb := self._plugged.pop(port, None):
            shutil.rmtree(usb)
        for link in self.sysfs.glob("class/net/*"):
            if not link.exists():
                link.unlink()


def _write(folder, **attributes):
    folder.mkdir(parents=True)
    for key, value in attributes.items():
        if value is not None:
            (folder / key).write_text(f"{value}\n")
