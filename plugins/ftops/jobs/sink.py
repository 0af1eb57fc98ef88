"""The last pass of a job: writing each part, and accounting for every row."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.artifacts.paths import Folder
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.formats.batch import Batch
from ftops.formats.schema import Column, Schema
from ftops.formats.writers import DenseWriter, InstancesWriter, LibsvmWriter, ParquetWriter, Writer
from ftops.jobs.source import Source
from ftops.libs import Array, np
from ftops.options import RunOptions
from ftops.sampling.base import Plan

MOST_COPIES_AT_ONCE = 200_000  # rows


@dataclass(frozen=True)
class Written:
    passed: int
    """Rows that came through, before any splitting or resampling."""
    rejected: int
    sampled_out: int
    blank: int
    rows: Array
    """By folder and class."""
    surveys: tuple[Any, ...]

    def __add__(self, other: Written) -> Written:
        sums = [getattr(self, f.name) + getattr(other, f.name) for f in fields(self)[:-1]]
        surveys = tuple(a + b for a, b in zip(self.surveys, other.surveys, strict=True))
        return Written(*sums, surveys=surveys)  # type: ignore[misc]

    def counts(self) -> dict[str, int]:
        return {
            "read": self.passed + self.rejected + self.sampled_out,
            "written": int(self.rows.sum()),
            "sampled_out": self.sampled_out,
            "rejected": self.rejected,
            "blank": self.blank,
        }


@dataclass(frozen=True)
class Sink:
    format: str
    writer: Writer

    @classmethod
    def choose(
        cls, source: Source, schema: Schema, options: RunOptions, touched: Collection[Column] = ()
    ) -> Sink:
        """The input's own format, separator and header, unless the options say otherwise."""
        made_instances = schema.kind == "instances" and source.schema.kind != "instances"
        chosen = options.output_format or ("dummy" if made_instances else source.format)
        names = source.reader.names if schema.kind == "dense" else ()
        spellings = dict(zip(names, source.spellings, strict=False))
        if chosen == "libsvm":
            return cls(chosen, LibsvmWriter(schema))
        if chosen == "parquet":
            types = {n: t for n, t in zip(names, source.types, strict=False) if n not in touched}
            distinct = len(set(spellings.values())) == len(spellings)
            trimmed = {name: text.strip() for name, text in spellings.items() if distinct}
            return cls(chosen, ParquetWriter(schema, trimmed, types))
        if schema.kind == "instances":
            sep = options.output_sep or (source.sep if source.format == "dummy" else ",")
            return cls("dummy", InstancesWriter(schema, sep))
        if chosen == "dummy":
            raise InputError('Only Dummy writes output_format="dummy".')
        sep = options.output_sep or source.sep
        header = spellings if source.schema.header and options.header is not False else None
        decimal = source.reader.decimal if sep != "," else "."
        return cls(chosen, DenseWriter(schema, sep, decimal, header, sep == source.sep))

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        """What a later job needs to know to read this output."""
        writer, schema = self.writer, self.writer.schema
        has_header = getattr(writer, "header", None) is not None or self.format == "parquet"
        shift = 1 - schema.base if schema.sparse and self.format != "libsvm" else 0
        instances = schema.kind == "instances"
        return Dataset(
            format=self.format,
            sep=getattr(writer, "sep", None),
            header=has_header,
            decimal=getattr(writer, "decimal", "."),
            instances=instances,
            columns=list(schema.names),
            binned=[schema.position(column) + shift for column in schema.binned],
            base=schema.base,
            width=schema.width + (instances and self.format == "libsvm"),
            rows=rows,
            lineage=lineage,
        )

    def write(
        self, table: Table[Batch], folders: list[Folder], rejects: Folder | None, plan: Plan | None
    ) -> Written:
        writer, digits = self.writer, max(5, len(str(len(table.parts))))
        route, strata = (plan.route, plan.strata) if plan else (None, None)

        def write_part(batch: Batch) -> Written:
            number = batch.trail.part.number
            stem, converted = f"part-{number:0{digits}}", writer.convert(batch)
            rows = np.zeros((len(folders), len(strata.classes) if strata else 1), np.int64)
            if route and strata:
                survivors = np.isin(batch.records, converted.records)
                classes = strata.codes(batch)[survivors]
                for folder, counts, copies in zip(folders, rows, route(batch), strict=True):
                    counts += np.bincount(classes, copies[survivors], len(counts)).astype(int)
                    for n, piece in enumerate(_copied(converted, copies[survivors])):
                        _write(writer, piece, folder, f"{stem}_{n:05}" if n else stem)
            else:
                rows += len(converted)
                _write(writer, converted, folders[0], stem)
            trail = converted.trail
            if rejects and (trail.faults or not number):
                with rejects.create(f"{stem}.csv") as file:
                    trail.rejected().write_csv(file)
            rejected = len(trail.faults)
            return Written(
                len(converted), rejected, trail.sampled_out, trail.blank, rows, trail.observations
            )

        return table.parts.reduce("write", write_part)


def _copied(batch: Batch, copies: Array) -> Iterator[Batch]:
    rows, step = np.repeat(np.arange(len(batch)), copies), max(MOST_COPIES_AT_ONCE, 2 * len(batch))
    return (batch.take(rows[at : at + step]) for at in range(0, max(len(rows), 1), step))


def _write(writer: Writer, batch: Batch, folder: Folder, stem: str) -> None:
    # The first part is written even when empty, so that the folder exists on object storage.
    if len(batch) or not batch.trail.part.number:
        with folder.create(stem + writer.suffix) as file:
            writer.write(batch, file)
