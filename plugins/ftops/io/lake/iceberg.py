"""Iceberg, through `pyiceberg`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pyiceberg import expressions, transforms, types
from pyiceberg.exceptions import ResolveError, ValidationError
from pyiceberg.io.fsspec import FsspecFileIO, FsspecInputFile
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.manifest import FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import DataScan
from upath import UPath

from ftops.artifacts.paths import File, Folder, Storage, is_dir
from ftops.engines.table import Context
from ftops.errors import InputError, quoted
from ftops.io.choice import Choice, Span
from ftops.io.lake.iceberg_metadata import current_metadata
from ftops.io.lake.table import LakeTable
from ftops.io.parquet.source import RowFile
from ftops.io.snapshot import Fetched
from ftops.io.spool import spool

KINDS = {
    **dict.fromkeys(("int", "long"), "integer"),
    **dict.fromkeys(("timestamp", "timestamptz"), "time"),
    "date": "date",
    "string": "text",
}
BY_DAY = (transforms.DayTransform, transforms.HourTransform)


class _Files(FsspecFileIO):
    """With the job's credentials, and none of the table's own settings."""

    def __init__(self, storage: Storage) -> None:
        super().__init__({})
        self._storage = storage

    def path(self, location: str) -> UPath:
        return self._storage.path(location.removeprefix("file://").removeprefix("file:"))

    def new_input(self, location: str) -> FsspecInputFile:
        path = self.path(location)
        return FsspecInputFile(path.path, path.fs)


@contextmanager
def _explained(path: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, NotImplementedError, ResolveError, ValidationError, EOFError) as error:
        raise InputError(f"pyiceberg cannot read the Iceberg table {path}: {error}") from None


@dataclass(frozen=True)
class _Key:
    """What a span is about: a partition field by its name, or else the column behind one."""

    span: Span
    column: Any
    partition: Any = None

    def is_told_by(self, partition: Any) -> bool:
        """Whether a file's value of this partition field says if all its rows are chosen."""
        transform = partition.transform
        if partition.source_id != self.column.field_id:
            return False
        if self.partition:
            return bool(transform == self.partition.transform)
        by_day = self.span.is_of_days and isinstance(transform, BY_DAY)
        return by_day or isinstance(transform, transforms.IdentityTransform)

    def row_filter(self) -> Any:
        bounds = self.span.bounds(KINDS.get(str(self.column.field_type), ""))
        if self.partition or not bounds:
            return expressions.AlwaysTrue()
        zone = "+00:00" * isinstance(self.column.field_type, types.TimestamptzType)
        low, high = (own.isoformat() + zone if isinstance(own, date) else own for own in bounds)
        is_at_least: Any = expressions.GreaterThanOrEqual  # Its constructor is typed otherwise.
        return is_at_least(self.column.name, low) & ~is_at_least(self.column.name, high)


@dataclass
class _DataFile:
    task: Any
    order: tuple[Any, ...]
    values: dict[Span, str] = field(default_factory=dict)
    filters: dict[Span, str] = field(default_factory=dict)
    """The columns to choose rows by, where the file's partition does not tell."""


class Table(LakeTable):
    def __init__(self, path: UPath, pin: int | None, storage: Storage, choice: Choice) -> None:
        self._files, self._pin = _Files(storage), pin
        file = current_metadata(path) if is_dir(path) else path
        with _explained(path):
            self._metadata = FromInputFile.table_metadata(self._files.new_input(str(file)))
            known = [own.snapshot_id for own in self._metadata.snapshots]
            if pin is not None and pin not in known:
                newest = ", ".join(map(str, known[:-6:-1])) or "none"
                raise InputError(f"{path} has no snapshot {pin}. Its newest are: {newest}.")
            self._schema = DataScan(self._metadata, self._files, snapshot_id=pin).projection()
        if (snapshot := self._metadata.current_snapshot_id if pin is None else pin) is None:
            raise InputError(f"The Iceberg table {path} has no rows.")
        super().__init__("iceberg", path, file.parent.parent, snapshot, choice)

    def fetch(self, context: Context, sample: bool) -> Fetched:
        assert context.scratch
        with _explained(self.shown):
            files = self._chosen_files()
        fetched = Fetched(types=schema_to_pyarrow(self._schema))
        is_plain = self._is_plain()
        streamed = [
            number
            for number, own in enumerate(files)
            if not is_plain
            or own.filters
            or own.task.delete_files
            or own.task.file.file_format != FileFormat.PARQUET
        ]
        scan = ArrowScan(self._metadata, self._files, self._schema, expressions.AlwaysTrue())
        scratch, wanted = context.scratch, streamed[: 1 if sample else None]
        copies = context.engine.each(
            "unpack", lambda n: _copied(scan, files[n], scratch, f"iceberg-{n}"), wanted
        )
        by_number = dict.fromkeys(streamed, Fetched()) | dict(zip(wanted, copies, strict=True))
        for number, own in enumerate(files):
            path, size = self._files.path(own.task.file.file_path), own.task.file.file_size_in_bytes
            rows = by_number.get(number) or Fetched([RowFile(File(path, size), str(path))])
            fetched.extend(rows)
            for span, value in own.values.items() if rows.files else ():
                fetched.note(span, [value])
        return fetched

    def _is_plain(self) -> bool:
        """Whether the ids of a file's top columns are all that it takes to read it."""
        nested = {
            (own.field_id, own.field_type.model_dump_json())
            for schema in self._metadata.schemas
            for own in schema.fields
            if not own.field_type.is_primitive
        }
        has_defaults = any(own.initial_default is not None for own in self._schema.fields)
        is_unchanged = len(nested) == len(dict(nested))
        return is_unchanged and not has_defaults and self._metadata.name_mapping() is None

    def _key(self, span: Span) -> _Key:
        columns = {own.field_id: own for own in self._schema.fields}
        specs = self._metadata.specs().values()
        fields = [own for spec in specs for own in spec.fields if own.source_id in columns]
        for own in fields:
            if span.is_about((column := columns[own.source_id]).name):
                return _Key(span, column)
        for own in (own for own in fields if span.is_about(own.name)):
            key = _Key(span, columns[own.source_id])
            return key if key.is_told_by(own) else _Key(span, key.column, own)
        names = [name for own in fields for name in (own.name, columns[own.source_id].name)]
        raise self.not_partitioned_by(span.key, names)

    def _chosen_files(self) -> list[_DataFile]:
        """By partition, and then from old to new."""
        keys = list(map(self._key, self.choice.spans))
        rows: Any = expressions.AlwaysTrue()
        if self._schema == self._metadata.schema():  # A filter binds to today's names.
            for key in keys:
                rows = expressions.And(rows, key.row_filter())
        tasks = list(
            DataScan(self._metadata, self._files, rows, snapshot_id=self._pin).plan_files()
        )
        files = (self._placed(task, keys) for task in reversed(tasks) if task.file.record_count)
        return sorted(filter(None, files), key=lambda own: own.order)

    def _placed(self, task: Any, keys: list[_Key]) -> _DataFile | None:
        spec, partition = self._metadata.specs()[task.file.spec_id], task.file.partition
        values = [partition[at] for at in range(len(spec.fields))]
        file = _DataFile(task, (spec.spec_id, *((own is None, own) for own in values)))
        for key in keys:
            told = [at for at, own in enumerate(spec.fields) if key.is_told_by(own)]
            if told:
                value, transform = values[told[0]], spec.fields[told[0]].transform
                text = transform.to_human_string(key.column.field_type, value)
                is_typed = str(key.column.field_type) != "string"
                if value is None or not key.span.holds(text, is_typed):
                    return None
                file.values[key.span] = text
            elif key.partition:
                raise InputError(
                    f"{self.shown} has files from before it was partitioned by {key.span.key}. "
                    f"Choose by the column {quoted(key.column.name)} instead."
                )
            else:
                file.filters[key.span] = key.column.name
        return file


def _copied(scan: Any, file: _DataFile, scratch: Folder, stem: str) -> Fetched:
    """The live rows of one data file."""
    fetched, shown = Fetched(), f"the live rows of {file.task.file.file_path},"
    with _explained(file.task.file.file_path):
        batches = fetched.filtered(scan.to_record_batches([file.task]), file.filters)
        fetched.files = spool(batches, scratch, stem, shown)
    return fetched
