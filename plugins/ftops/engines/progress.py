"""Telling the user how far a job is, and remembering how long each stage took."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

log = logging.getLogger(__name__)

LOG_EVERY_SECONDS = 10.0

Listener = Callable[[str, int, int], None]
"""Called with a stage, the parts done and the parts in all."""


class Progress:
    def __init__(self, listener: Listener | None = None) -> None:
        self.seconds: dict[str, float] = {}
        self._listener = listener or (lambda *_: None)

    @contextmanager
    def stage(self, name: str, total: int) -> Iterator[Callable[[], None]]:
        """Time a stage. The caller reports each finished part."""
        began, done, finished = time.perf_counter(), 0, Event()

        def advance() -> None:
            nonlocal done
            done += 1
            self._listener(name, done, total)

        def heartbeat() -> None:
            while not finished.wait(LOG_EVERY_SECONDS):
                state = f"{done} of {total} parts" if done else f"working on {total} parts"
                log.info("%s: %s after %.0f s", name, state, time.perf_counter() - began)

        self._listener(name, 0, total)
        Thread(target=heartbeat, daemon=True).start()
        try:
            yield advance
        finally:
            finished.set()
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - began
