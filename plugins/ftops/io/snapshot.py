"""Inputs that are no plain files: tables and queries. Each is fetched once, as Parquet files."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ftops.artifacts.lineage import Lineage, digest
from ftops.engines.table import Context
from ftops.errors import InputChanged, InputError
from ftops.io.choice import Choice, Span
from ftops.io.input import Input, Record
from ftops.io.parquet.source import RowFile, open_parquet
from ftops.io.source import Expectation, Source
from ftops.options import RunOptions


@dataclass
class Fetched:
    files: list[RowFile] = field(default_factory=list)
    types: Any = None
    """The table's Arrow schema. None where the files' own is the truth."""
    partitions: dict[Span, set[str]] = field(default_factory=dict)
    """The chosen values that were found."""

    def note(self, span: Span, values: Iterable[str]) -> None:
        self.partitions.setdefault(span, set()).update(values)

    def extend(self, other: Fetched) -> None:
        self.files += other.files
        for span, values in other.partitions.items():
            self.note(span, values)

    def filtered(self, batches: Iterable[Any], columns: Mapping[Span, str]) -> Iterator[Any]:
        """The chosen rows, given the column that each span is about."""
        for batch in batches:
            for span, name in columns.items():
                batch = batch.filter(span.chosen(batch[name])[0])
            for span, name in columns.items():
                self.note(span, span.chosen(batch[name])[1])
            yield batch


class Snapshot(Input):
    def __init__(self, shown: str, description: dict[str, Any], choice: Choice) -> None:
        self.shown, self.description, self.choice = shown, description, choice
        self._fetched: Fetched | None = None
        self._remarks: list[str] = []

    @abstractmethod
    def fetch(self, context: Context, sample: bool) -> Fetched: ...

    def open(self, options: RunOptions, expect: Expectation, context: Context) -> Source:
        self._fetched = fetched = self._fetched or self.fetch(context, expect.sample)
        if not expect.sample:
            self._remarks = self.choice.remarks(fetched.partitions, self.shown)
        if not fetched.files:
            raise InputError(f"{self.shown} has no rows.")
        try:
            source = open_parquet(fetched.files, context, expect.sample, fetched.types)
        except FileNotFoundError as error:
            raise InputChanged(
                f"{self.shown} has lost a file, as when it was vacuumed or has expired: {error}"
            ) from None
        rows = digest(self.description, self.choice, [own.file.size for own in fetched.files])
        return replace(source, lineage=Lineage(rows))

    def record(self) -> Record:
        return Record(sources=[self.description], remarks=self._remarks)
