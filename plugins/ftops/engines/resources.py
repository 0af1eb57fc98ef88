"""How much of the machine a job may use, going by its container's limits."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from ftops.errors import InputError
from ftops.libs import pl

MOST_CACHE_BYTES = 700 << 20
BYTES_PER_THREAD = 200 << 20
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's own and all above it, in either version of cgroups. Any may set a limit."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, own = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            relative = Path(own.lstrip("/"))
            yield from (CGROUPS / controllers / above for above in (relative, *relative.parents))


def _limits(folder: Path, *names: str) -> list[int]:
    """The numbers in these files, or none where there is no limit."""
    paths = (folder / name for name in names)
    words = [word for path in paths if path.exists() for word in path.read_text().split()]
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


def memory_limit() -> int:
    names = "memory.max", "memory.limit_in_bytes"
    limits = [own for folder in _cgroup_folders("memory") for own in _limits(folder, *names)]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits])


@cache
def threads() -> int:
    """Polars sizes its pool by the processor affinity."""
    names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    quotas = filter(None, (_limits(folder, *names) for folder in _cgroup_folders("cpu")))
    cores = [math.ceil(quota / period) for quota, period in quotas]
    return max(1, min(pl.thread_pool_size(), memory_limit() // 2 // BYTES_PER_THREAD, *cores))


def on_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For work on what this process holds in memory, whichever the engine."""
    with ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(function, items))


def cache_budget() -> int:
    """The bytes of parsed parts to keep in memory between passes."""
    megabytes = os.environ.get("FTOPS_CACHE_MB")
    if megabytes is None:
        return min(MOST_CACHE_BYTES, memory_limit() // 4)
    if not megabytes.isdigit():
        raise InputError("FTOPS_CACHE_MB must be a whole number of megabytes.")
    return int(megabytes) << 20
