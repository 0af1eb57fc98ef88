"""Delta Lake, through `deltalake`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from deltalake.table import SUPPORTED_READER_FEATURES
from upath import UPath

from ftops.artifacts.paths import File, Storage
from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.io.choice import Choice, Span
from ftops.io.lake.delta_storage import delta_options
from ftops.io.lake.table import LakeTable
from ftops.io.parquet.source import RowFile
from ftops.io.snapshot import Fetched
from ftops.io.spool import spool
from ftops.libs import pa, pc

IN_ORDER = {"datafusion.execution.target_partitions": "1"}
STORAGE_FAULT = re.compile(r"object.?store|Generic \w+ error|IO error|os error", re.IGNORECASE)


@contextmanager
def _explained(path: object) -> Iterator[None]:
    try:
        yield
    except (DeltaError, pa.ArrowInvalid) as error:
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        if STORAGE_FAULT.search(text):
            raise OSError(f"Reading the Delta Lake table {path} failed: {text}") from None
        raise InputError(f"deltalake cannot read the Delta Lake table {path}: {text}") from None


class Table(LakeTable):
    def __init__(self, path: UPath, pin: int | None, storage: Storage, choice: Choice) -> None:
        with _explained(path if pin is None else f"{path}@{pin}"):
            self._table = DeltaTable(str(path), pin, delta_options(path))
        super().__init__("delta", path, path, self._table.version(), choice)

    def fetch(self, context: Context, sample: bool) -> Fetched:
        assert context.scratch
        with _explained(self.folder):
            fetched = Fetched(types=pa.schema(self._table.schema().to_arrow()))
            adds = self._chosen_files(fetched)
            if not len(adds):
                return fetched
            if self._is_plain():
                fetched.files = [self._in_place(add, context.storage) for add in adds.to_pylist()]
            else:
                rows = self._table.scan(None, self._predicate(fetched), IN_ORDER)
                batches = pa.RecordBatchReader.from_stream(rows)
                fetched.files = spool(batches, context.scratch, "delta", self.shown, sample)
        return fetched

    def _key(self, span: Span) -> str:
        keys = self._table.metadata().partition_columns
        for key in filter(span.is_about, keys):
            return key
        raise self.not_partitioned_by(span.key, keys)

    def _chosen_files(self, fetched: Fetched) -> Any:
        """By partition, and then from old to new."""
        adds = pa.table(self._table.get_add_actions())
        keys = {span: self._key(span) for span in self.choice.spans}
        if not len(adds):
            return adds
        adds = adds.filter(pc.not_equal(adds["num_records"], 0).fill_null(True))
        for span, key in keys.items():
            adds = adds.filter(span.chosen(pc.struct_field(adds["partition"], [key]))[0])
        for span, key in keys.items():
            fetched.note(span, span.chosen(pc.struct_field(adds["partition"], [key]))[1])
        order = [pc.field("partition", key) for key in self._table.metadata().partition_columns]
        adds = adds.sort_by([(key, "ascending") for key in (*order, "modification_time", "path")])
        return adds.select(
            [n for n in ("path", "size_bytes", "partition") if n in adds.schema.names]
        )

    def _is_plain(self) -> bool:
        """Whether the files hold just the live rows, under the table's own column names."""
        protocol, settings = self._table.protocol(), self._table.metadata().configuration
        features = set(protocol.reader_features or ()) - SUPPORTED_READER_FEATURES
        if protocol.min_reader_version > 3 or features - {"deletionVectors", "columnMapping"}:
            return False
        if settings.get("delta.columnMapping.mode", "none").lower() != "none":
            return False
        return not (features and any(batch.num_rows for batch in self._table.deletion_vectors()))

    def _in_place(self, add: dict[str, Any], storage: Storage) -> RowFile:
        name = unquote(add["path"])
        is_absolute = re.match(r"/|\w+:/", add["path"])  # As in a shallow clone.
        path = storage.path(re.sub("^file:/+", "/", name)) if is_absolute else self.folder / name
        return RowFile(File(path, add["size_bytes"]), str(path), constants=add.get("partition", {}))

    def _predicate(self, fetched: Fetched) -> str | None:
        def enclosed(text: str, mark: str) -> str:
            return mark + text.replace(mark, mark * 2) + mark

        terms = []
        for span, values in fetched.partitions.items():
            column, key = enclosed(self._key(span), '"'), self._key(span)
            if span.is_of_days and pa.types.is_timestamp(fetched.types.field(key).type):
                column = f"CAST({column} AS DATE)"
            listed = ", ".join(enclosed(value, "'") for value in sorted(values))
            terms.append(f"{column} IN ({listed})")
        return " AND ".join(terms) or None
