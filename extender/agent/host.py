"""The processor and the disk, from /proc and /sys. A container sees the host's there, with no mount or privilege."""

import os
import re
from pathlib import Path

from extender.model.readings import Host

_SLOWEST_FIRST = ("hdd", "ssd", "nvme")


def read_host(root: Path, storage: Path) -> Host:
    """`storage` is any file on the file system that pods write to. What the kernel does not tell is left empty."""
    cpuinfo = _read(root / "proc/cpuinfo")
    siblings = [_read(path) for path in root.glob("sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list")]
    threads = len(siblings) or len(_values(cpuinfo, "processor"))
    cores = len(set(siblings)) or len(
        set(zip(*(_values(cpuinfo, k) for k in ("physical id", "core id")), strict=False))
    )
    return Host(_cpu_model(cpuinfo)[:256], cores or None, threads or None, _storage_type(root, storage))


def _cpu_model(cpuinfo: str) -> str:
    for key in ("model name", "cpu", "Model", "Hardware"):
        if values := _values(cpuinfo, key):
            return values[0]
    makers, parts = _values(cpuinfo, "CPU implementer"), _values(cpuinfo, "CPU part")
    return f"ARM implementer {makers[0]} part {parts[0]}" if makers and parts else ""


def _values(cpuinfo: str, key: str) -> list[str]:
    return [" ".join(value.split()) for value in re.findall(rf"^{key}[ \t]*:[ \t]*(\S.*)$", cpuinfo, re.M)]


def _storage_type(root: Path, storage: Path) -> str:
    """Of the slowest disk under that file system. Where it has no block device, as on overlays: of the largest."""
    disks = _disks_under(root / "sys/dev/block" / _device_number(storage))
    if not disks:
        fixed = [d for d in root.glob("sys/block/*") if (d / "device").exists() and _read(d / "removable") != "1"]
        disks = sorted(fixed, key=lambda disk: (int(_read(disk / "size") or 0), disk.name))[-1:]
    types = set(map(_disk_type, disks))
    return next((kind for kind in _SLOWEST_FIRST if kind in types), "")


def _device_number(path: Path) -> str:
    try:
        device = path.stat().st_dev
    except OSError:
        return "none"
    return f"{os.major(device)}:{os.minor(device)}"


def _disks_under(device: Path) -> list[Path]:
    """Through partitions, LVM and RAID."""
    if not device.exists():
        return []
    device = device.resolve()
    if (device / "partition").exists():
        device = device.parent
    return [disk for member in device.glob("slaves/*") for disk in _disks_under(member)] or [device]


def _disk_type(disk: Path) -> str:
    return (
        "nvme" if disk.name.startswith("nvme") else {"0": "ssd", "1": "hdd"}.get(_read(disk / "queue/rotational"), "")
    )


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
