"""When each feature of a store was last used, so that a compaction can forget it.

    uses/<origin>_<block>_<writer>.parquet

A run adds a file of the positions that it used. Files merge by taking the greatest of each column,
so anyone may merge any of them, in any order and more than once: no lock is needed.
"""

from __future__ import annotations

import io
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from upath import UPath

from ftops.artifacts.paths import children, write_durably
from ftops.artifacts.stored import read_frame
from ftops.libs import Array, np, pl

BLOCK = 500_000
"""A long record is cut into blocks of so many positions, which bounds the memory of a merge."""
MOST_FILES = 8  # of one block
NEVER = -(2**63)


def microseconds(time: datetime) -> int:
    return (time - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


@dataclass(frozen=True)
class LastUses:
    store: UPath
    origin: str

    def note(self, as_of: datetime | None, turn: int, positions: Array) -> None:
        """`turn` is that of a dated run, or for any other that of the last dated one."""
        uses = pl.DataFrame({"position": np.unique(positions)}).with_columns(
            as_of=pl.lit(microseconds(as_of) if as_of else NEVER, pl.Int64),
            # It is odd where the latest run to use the feature had no date.
            stamp=pl.lit(2 * turn + (as_of is None), pl.Int64),
        )
        self.write(uses)

    def write(self, uses: pl.DataFrame) -> None:
        """Given in the order of their positions."""
        blocks = uses["position"] // BLOCK
        is_one_block = uses.height and blocks[0] == blocks[-1]
        if uses.height > BLOCK:
            for own in uses.with_columns(block=blocks).partition_by("block", include_key=False):
                self.write(own)
        elif uses.height:
            steps = uses.with_columns(position=np.diff(uses["position"].to_numpy(), prepend=0))
            steps.rename({"position": "step"}).write_parquet(
                content := io.BytesIO(), statistics=False
            )
            name = f"{self.origin}_{blocks[0] if is_one_block else 'any'}_{uuid4().hex}.parquet"
            write_durably(self.store / "uses" / name, content.getvalue())

    def merge(self) -> None:
        for files in (own for own in self._files().values() if len(own) > MOST_FILES):
            read = {file: uses for file in files if (uses := _read(file)) is not None}
            if read:
                self.write(pl.concat(read.values()).group_by("position").max().sort("position"))
            for file in read:
                file.unlink(missing_ok=True)

    def read(self, size: int) -> tuple[Array, Array]:
        """For each position, the `as_of` in microseconds and the `stamp`, which is 0 for no use."""
        as_of, stamps, seen = np.full(size, NEVER), np.zeros(size, np.int64), set[UPath]()
        # What a merge deletes meanwhile is in a file that a later listing has.
        while files := {file for own in self._files().values() for file in own} - seen:
            seen |= files
            for uses in (own for own in map(_read, files) if own is not None):
                at, *columns = map(pl.Series.to_numpy, uses.filter(pl.col("position") < size))
                for greatest, own in zip((as_of, stamps), columns, strict=True):
                    greatest[at] = np.maximum(greatest[at], own)
        return as_of, stamps

    def _files(self) -> dict[str, list[UPath]]:
        files = defaultdict(list)
        for name in children(self.store / "uses"):
            if found := re.fullmatch(rf"{re.escape(self.origin)}_(\d+|any)_\w+\.parquet", name):
                files[found[1]].append(self.store / "uses" / name)
        return files


def is_dated(stamps: Array) -> Array:
    """Whether the last use is on record."""
    return np.asarray((stamps > 0) & (stamps % 2 == 0))


def _read(file: UPath) -> pl.DataFrame | None:
    uses = read_frame(file)
    if uses is None:
        return None
    return uses.select(pl.col("step").cum_sum().alias("position"), "as_of", "stamp")
