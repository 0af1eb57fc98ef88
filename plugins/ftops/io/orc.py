"""ORC, which is copied to Parquet once and then read as that."""

from __future__ import annotations

from ftops.artifacts.paths import File, Folder
from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.io.parquet.source import RowFile, opened_for_arrow
from ftops.io.spool import spool

MAGIC = b"ORC"
BATCH_ROWS = 1 << 14


def is_orc(file: File, head: bytes) -> bool:
    """A text file may start with those letters too."""
    is_binary = any(byte < 8 for byte in head[:200])
    return head.startswith(MAGIC) and (is_binary or file.path.suffix == ".orc")


def as_parquet(files: list[File], context: Context, sample: bool) -> list[RowFile]:
    scratch = context.scratch
    assert scratch
    copies = context.engine.each(
        "unpack", lambda n: _copied(files[n], scratch, f"orc-{n}", sample), range(len(files))
    )
    if not any(copies):
        raise InputError(f"{files[0].path} has no rows.")
    return [own for copy in copies for own in copy]


def _copied(file: File, scratch: Folder, stem: str, sample: bool) -> list[RowFile]:
    from pyarrow import orc

    with opened_for_arrow(file, "ORC") as source:
        stripes = orc.ORCFile(source)
        whole = (stripes.read_stripe(number) for number in range(stripes.nstripes))
        batches = (
            own[at : at + BATCH_ROWS] for own in whole for at in range(0, len(own), BATCH_ROWS)
        )
        return spool(batches, scratch, stem, str(file.path), sample)
