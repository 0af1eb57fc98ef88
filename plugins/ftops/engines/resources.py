"""How much of the machine a job may use, going by its container's limits."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from ftops.errors import InputError
from ftops.libs import pl

T = TypeVar("T")
R = TypeVar("R")

MOST_CACHE_BYTES = 700 << 20
MEMORY_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
BYTES_PER_THREAD = 200 << 20


def memory_limit() -> int:
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in map(Path, MEMORY_LIMIT_FILES):
        if path.exists() and (text := path.read_text().strip()).isdigit():
            limit = min(limit, int(text))
    return limit


def threads() -> int:
    """Polars sizes its pool by the processor affinity and the container's CPU quota."""
    return max(1, min(pl.thread_pool_size(), memory_limit() // 2 // BYTES_PER_THREAD))


def on_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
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
