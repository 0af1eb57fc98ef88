"""Finding an Iceberg table's current metadata file, without its catalog."""

from __future__ import annotations

import re

from upath import UPath

from ftops.artifacts.paths import children
from ftops.errors import InputError

NUMBERED = re.compile(r"v?([0-9]+)(-[0-9a-f-]+)?(\.gz)?\.metadata\.json(\.gz)?")
HINT = "version-hint.text"


def current_metadata(table: UPath) -> UPath:
    folder = table / "metadata"
    names = children(folder)
    if HINT in names:
        hint = (folder / HINT).read_text().strip()
        # A mere number is written after the commit, and so may lag.
        for name in {hint, f"{hint}.metadata.json"} & set(names):
            return folder / name
    numbered = sorted((int(own[1]), name) for name in names if (own := NUMBERED.fullmatch(name)))
    numbers = [number for number, _ in numbered]
    # The newest twice is a commit that failed, and the first twice a table that was made anew.
    if not numbers or numbers.count(numbers[-1]) > 1 or numbers.count(0) > 1:
        raise InputError(
            f"{table} is an Iceberg table, but only its catalog can tell which metadata file is "
            "the current one. Give that file as the input."
        )
    return folder / numbered[-1][1]
