"""How often each dated run saw the values that got no index, for a threshold over several days.

    counts/<as_of>_<turn>_<days>_<writer>.00000.parquet   `name` and `count`
    counts/<as_of>_<turn>_<days>_<writer>.done            written last

`turn` numbers the runs as they finish, so no clock has to be right. Of the runs with one `as_of`,
the last is the one that counts.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import uuid4

from upath import UPath

from ftops.artifacts.names import parquet_bytes
from ftops.artifacts.paths import children, write_durably
from ftops.artifacts.stored import read_frame, side_by_side
from ftops.libs import pl

FILE_NAME = re.compile(
    r"([0-9]{8}T[0-9]{6}\.[0-9]{6}Z)_([0-9]+)_([0-9]+)_(\w+)\.(done|\d+\.parquet)"
)
RECENT_TURNS = 10
SPARE_DAYS = 7


@dataclass(frozen=True, order=True)
class Run:
    turn: int
    writer: str
    as_of: datetime
    days: int

    @property
    def stem(self) -> str:
        moment = f"{self.as_of.year:04}{self.as_of:%m%dT%H%M%S.%f}Z"
        return f"{moment}_{self.turn}_{self.days}_{self.writer}"


def read_counts(file: UPath) -> pl.DataFrame:
    """A file that is gone was pruned after it was listed."""
    counts = read_frame(file)
    return pl.DataFrame(schema={"name": pl.String, "count": pl.Int64}) if counts is None else counts


@dataclass(frozen=True)
class CountWriter:
    folder: UPath
    run: Run

    def __call__(self, number: int, counts: pl.DataFrame) -> None:
        content = parquet_bytes(counts.select("name", "count"))
        write_durably(self.folder / f"{self.run.stem}.{number:05}.parquet", content)

    def finish(self) -> None:
        write_durably(self.folder / f"{self.run.stem}.done", b"")


class RunCounts:
    """As they are when it is made."""

    def __init__(self, store: UPath) -> None:
        self._folder = store / "counts"
        self._files: dict[Run, list[str]] = defaultdict(list)
        for found in filter(None, map(FILE_NAME.fullmatch, children(self._folder))):
            as_of, turn, days, writer, _ = found.groups()
            run = Run(int(turn), writer, datetime.fromisoformat(as_of), int(days))
            self._files[run].append(found[0])
        self._done = sorted(run for run, own in self._files.items() if f"{run.stem}.done" in own)
        self._latest = {run.as_of: run for run in self._done}

    @property
    def turn(self) -> int:
        """That of the last run to finish, or 0."""
        return self._done[-1].turn if self._done else 0

    @property
    def newest(self) -> datetime | None:
        return max(self._latest, default=None)

    def before(self, as_of: datetime, days: int) -> list[Run]:
        """The other runs of the window that ends at `as_of`."""
        span = timedelta(days)
        return [run for own, run in self._latest.items() if timedelta(0) < as_of - own < span]

    def files(self, runs: Sequence[Run]) -> list[UPath]:
        names = (name for run in runs for name in self._files[run])
        return [self._folder / name for name in names if name.endswith(".parquet")]

    def may_have_pruned(self, as_of: datetime, days: int) -> bool:
        """Whether runs in a window that ends at this time could be gone."""
        if self.newest is None or self.turn == len(self._done):
            return False
        spare, oldest = timedelta(SPARE_DAYS), min(self._latest)
        is_widened = self.newest - oldest >= spare and as_of - oldest < timedelta(days - 1)
        return is_widened or self.newest - as_of > spare

    def writer(self, as_of: datetime, days: int) -> CountWriter:
        return CountWriter(self._folder, Run(self.turn + 1, uuid4().hex[:12], as_of, days))

    def prune(self) -> None:
        """Keep what is near the newest `as_of`, or near that of a recent run, as in a backfill."""
        recent = [run for run in self._files if run.turn > self.turn - RECENT_TURNS]
        anchors = {run.as_of for run in recent} | set(filter(None, [self.newest]))
        window = timedelta(max((run.days for run in self._files), default=1))
        back = window + timedelta(SPARE_DAYS)
        # A run may still be reading the counts that a recent one has replaced.
        settled = {run.as_of: run for run in self._done if run not in recent}
        near = (
            run
            for as_of, run in settled.items()
            if any(-window < anchor - as_of < back for anchor in anchors)
        )
        needless = self._files.keys() - {*recent, *near}
        for is_mark in True, False:  # Without its mark, what is left of a run counts for nothing.
            names = (
                n for run in needless for n in self._files[run] if n.endswith(".done") == is_mark
            )
            side_by_side(lambda name: (self._folder / name).unlink(missing_ok=True), names)

    def copy_to(self, store: UPath) -> None:
        for run in self._latest.values():
            for name in sorted(self._files[run]):  # The mark comes last.
                with suppress(FileNotFoundError):
                    write_durably(store / "counts" / name, (self._folder / name).read_bytes())
