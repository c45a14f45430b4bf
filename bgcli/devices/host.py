"""How many cores and how much memory this process may use."""

import os
import re
from pathlib import Path

_CONTROL_GROUP = Path("/sys/fs/cgroup")


def available_cores() -> int:
    """The cores that a scheduler or `taskset` has left to this process."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def available_memory() -> int:
    """Bytes that can be had without swapping, within a container's limit."""
    listing = Path("/proc/meminfo")
    found = listing.exists() and re.search(r"MemAvailable:\s*(\d+)", listing.read_text())
    if not found:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    free = int(found[1]) * 1024
    limit_file = _CONTROL_GROUP / "memory.max"
    limit = limit_file.read_text().strip() if limit_file.exists() else ""
    return min(free, int(limit)) if limit.isdigit() else free
