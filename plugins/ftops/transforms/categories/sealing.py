"""Giving each full chunk of an index the aids that spare later runs from reading it."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Protocol

from ftops.artifacts import names as name_files
from ftops.artifacts.index_store import IndexStore
from ftops.artifacts.names import HASHES, LINES, SUMMARY, NameFile, NameList, NameWriter
from ftops.engines.base import Each
from ftops.engines.name_hashes import hashes_of
from ftops.engines.vocabulary import owners
from ftops.libs import np, pl
from ftops.transforms.categories.angel import foreign_entries, not_plain
from ftops.transforms.categories.index_text import index_lines, write_entries
from ftops.transforms.categories.naming import Namer
from ftops.transforms.categories.numbering import Numbering, runs_of
from ftops.transforms.categories.summary import Summary
from ftops.transforms.categories.trained_values import (
    odd_numbers,
    respelt_values,
    with_booleans,
    with_booleans_or_times,
)


class Naming(Protocol):
    """An encoder, or what a store knows of its features."""

    @property
    def namers(self) -> Sequence[Namer]: ...

    @property
    def feature_names(self) -> Sequence[str]: ...

    @property
    def gives_ids(self) -> bool: ...


def sealed(
    index: NameList, naming: Naming, writer: NameWriter, each: Each, new_from: int
) -> NameList:
    """The names from `new_from` on were just made by these features."""
    size, ready = name_files.CHUNK_NAMES, index.chunk_files()
    full = len(index) // size
    unsealed = [n for n in range(full) if n not in ready or not ready[n].is_sealed]
    if not unsealed:
        return index

    def seal(number: int) -> NameFile:
        start, names = index.chunk(number)
        file = ready.get(number) or writer(number, names)
        if number == full:
            return file
        older = names.head(max(new_from - start, 0))
        aids = {
            HASHES: hashes_of(names).tobytes(),
            SUMMARY: _summary(names, older, naming).as_bytes(),
        }
        return file.with_aids({kind: writer.store(number, own, kind) for kind, own in aids.items()})

    unsealed += [full] if len(index) % size and full not in ready else []
    files = ready | dict(zip(unsealed, each("index", seal, unsealed), strict=True))
    return NameList(tuple(files[number] for number in index.chunks()))


def for_store(
    index: NameList, naming: Naming, store: IndexStore, each: Each, new_from: int
) -> NameList:
    """Sealed, and with each full chunk's part of `featureIndexs`, for outputs to share."""
    index = sealed(index, naming, writer := store.writer(), each, new_from)
    files = dict(enumerate(index.files))
    lacking = [n for n, file in files.items() if file.is_sealed and LINES not in file.aids]
    wants_ids = naming.gives_ids and lacking
    numbering = Numbering.of(index, naming.feature_names, each) if wants_ids else None

    def write(number: int) -> NameFile:
        write_entries(index_lines(index, number, numbering), text := io.BytesIO())
        return files[number].with_aids({LINES: writer.store(number, text.getvalue(), LINES)})

    written = dict(zip(lacking, each("index", write, lacking), strict=True))
    return NameList(tuple((files | written).values()))


def _summary(names: pl.Series, older: pl.Series, naming: Naming) -> Summary:
    """Only the `older` names can be Angel's, or of a feature that the config no longer has."""
    namers, every_feature = naming.namers, naming.feature_names
    widths = {namer.feature.name: len(namer.feature.sources) for namer in namers}
    unclear, respellable = not_plain(older, namers), with_booleans_or_times(names)
    is_known = np.array([*(name in widths for name in every_feature), False])
    strays = unclear.filter(~is_known[owners(unclear, [f"{name}_" for name in every_feature])])
    return Summary(
        widths,
        strays.str.split("_").list.first().unique().sort().to_list(),
        [] if naming.gives_ids else foreign_entries(unclear, namers)["entry"].to_list(),
        respelt_values(respellable, namers),
        odd_numbers(names, namers),
        with_booleans(respellable, namers),
        runs_of(names, every_feature) if naming.gives_ids else [],
    )
