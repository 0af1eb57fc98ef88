"""A model in memory, for frames and single rows. Imports neither Airflow nor Spark."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ftops.artifacts.output import save_folder
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.row_values import written
from ftops.columns.schema import INDICES, TARGET, VALUES, Schema
from ftops.columns.values import to_numbers
from ftops.columns.vectors import Vectors
from ftops.core.chain import Chain
from ftops.core.runner import Run
from ftops.core.step import RowFunction
from ftops.engines.base import each_here
from ftops.errors import InputError
from ftops.io.frames import (
    Frame,
    MemoryReader,
    Rows,
    csr,
    frame_of,
    library_of,
    matrix_vectors,
    typed,
)
from ftops.io.libsvm import LibsvmReader, libsvm_lines
from ftops.io.sink import as_columns
from ftops.io.source import PartOrigin, Scan
from ftops.libs import np, pl


class Model:
    """A fitted transform or pipeline. It can be shared between threads."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._trained = chain.expected.schema
        self._match = lru_cache(maxsize=64)(chain.expected.match)
        self._run = lru_cache(maxsize=64)(lambda schema: Run(chain, schema, each_here))
        self._instead = lru_cache(maxsize=64)(self._without_label)
        self._row_plan = lru_cache(maxsize=64)(self._plan_row)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._chain,)

    @property
    def feature_names(self) -> list[str]:
        """The columns that `transform` gives for the training data, or those of its matrix."""
        schema, last = self._chain.output_schema, self._chain.stages[-1].step
        if schema.indexed and last.lookup:
            return last.lookup.series().to_list()
        return [str(index) for index in schema.span] if schema.sparse else list(schema.names)

    def save(
        self, path: str | os.PathLike[str], *, storage_options: Mapping[str, Any] | None = None
    ) -> None:
        """Write the model as a file job does, for `ftops.load` and `apply`."""
        if not all(stage.profile for stage in self._chain.stages):
            raise InputError("An inverse is not saved. Save its model, and invert that.")
        target = Storage(storage_options or {}).path(path)
        save_folder(target, lambda folder: self._chain.write(folder, each_here))

    def inverse(self) -> Model:
        """The model that undoes this one."""
        return Model(self._chain.inverse())

    def transform(self, data: Any, *, sparse: bool = False) -> Any:
        """Transform a Polars, pandas or Arrow table or a NumPy array, and return the same kind.

        Dummy gives the columns `target` and `indices`; with `sparse=True`, or for a NumPy array,
        it gives a SciPy CSR matrix. A model fitted on libsvm takes a SciPy matrix or a NumPy
        array whose column 0 is the model's lowest index.
        """
        output, library = self._chain.output_schema, library_of(data)
        if sparse and not output.indexed:
            raise InputError("Only a model that ends in Dummy gives a sparse matrix.")
        if self._trained.sparse:
            return self._transform_matrix(data, library)
        frame = frame_of(data)
        if not self._trained.indexed and (other := self._instead(frame.schema())):
            return other.transform(data, sparse=sparse)
        given, batch = self._instances(frame) if self._trained.indexed else self._columns(frame)
        before, batch = batch.columns, self._run(given).on_batch(batch)
        if output.indexed and not self._trained.indexed and (sparse or library == "numpy"):
            return csr(batch.vectors, output.span.stop)
        if output.indexed:
            batch = as_columns(batch)
            untouched = set(self._chain.expected.carried) - self._chain.computed
            return frame.rebuilt(
                [
                    (name, given.position(name) if name in untouched else batch.cells(name))
                    for name in batch.schema.names
                ]
            )
        keys, computed = _keys(given, frame.keys), self._chain.computed
        filled = [name for name in before if name in computed and name not in self._chain.replaced]
        table = frame.rebuilt(
            [
                (
                    keys.get(name, name),
                    batch.typed(name) if name in computed else given.position(name),
                )
                for name in batch.schema.names
            ]
        )
        return frame.retyped(
            table, [keys[n] for n in filled if batch.typed(n).dtype == before[n].dtype]
        )

    def transform_row(self, row: Sequence[Any] | Mapping[Any, Any]) -> Any:
        """Transform one record: a list for a sequence, and a dict for a dict or a pandas Series.

        A missing result is None. Dummy gives `[target, index, index…]` for either, and with
        `numeric`, `[target, (index, value)…]`. A record for a model fitted on libsvm is its
        words, `["1", "3:0.5"]`, or `{index: value}`.
        """
        if self._trained.vector:
            return self._vector_row(row)
        if not hasattr(row, "keys"):
            return self._row_plan(len(row))[0](list(row))
        function, keys = self._row_plan(tuple(row.keys()))
        cells = function(list(row.values() if isinstance(row, Mapping) else row))
        return cells if keys is None else dict(zip(keys, cells, strict=True))

    def _plan_row(self, keys: tuple[Any, ...] | int) -> tuple[RowFunction, list[Any] | None]:
        """A function of a record's cells, and the keys of its result."""
        if isinstance(keys, int):
            own, keys = Schema.unnamed([Field("", "other")] * keys), ()
        else:
            own = Schema.named([Field(str(key), "other") for key in keys])
        if other := self._instead(own):
            return other._plan_row(keys or len(own.names))
        run = Run(self._chain, self._match(own, True), None)
        function = run.row_function(_origin(own, run.schema, Rows(0, (), count=1)).ledger())
        spelt, output = _keys(run.schema, keys), run.output_schema
        return function, None if output.vector else [spelt.get(n, n) for n in output.names]

    def _without_label(self, given: Schema) -> Model | None:
        """The model for data that lacks what the label is made from."""
        chain = self._chain.suiting(given, True)
        return None if chain is self._chain else Model(chain)

    def _columns(self, frame: Frame) -> tuple[Schema, Batch]:
        own, expected = frame.schema(), self._chain.expected
        given = self._match(own, True)
        read = {*expected.needed, *expected.optional, *expected.carried}
        columns = {
            field.name: frame.column(at)
            for at, field in enumerate(given.fields)
            if field.name in read or field.declared
        }
        given = typed(given, columns, frame.mixed)
        rows = Rows(0, (), 1.0, [columns.get(name) for name in given.names], count=len(frame.data))
        return given, _origin(own, given, rows).read()

    def _instances(self, frame: Frame) -> tuple[Schema, Batch]:
        schema = self._trained.without(set(self._trained.names[1:]) - set(frame.keys))
        wanted = [*schema.names, INDICES, *[VALUES] * schema.valued]
        if frame.keys != wanted:
            raise InputError(f"The inverse of Dummy takes the columns {', '.join(wanted)}.")
        columns = [frame.column(at) for at in range(len(wanted))]
        indices, *values = columns[len(schema.names) :]
        vectors = Vectors.of_lists(indices.cast(pl.List(pl.Int64)), *values)
        rows = Rows(0, (), 1.0, columns[: len(schema.names)], vectors, count=len(frame.data))
        return schema, _origin(schema, schema, rows).read()

    def _transform_matrix(self, data: Any, library: str) -> Any:
        if library not in ("scipy", "numpy"):
            raise InputError("A model fitted on libsvm takes a SciPy matrix or a NumPy array.")
        schema, count = self._trained, data.shape[0]
        labels, base = [pl.Series(np.arange(count))], schema.span.start
        rows = Rows(0, (), 1.0, labels, matrix_vectors(data, base), count=count)
        batch = self._run(schema).on_batch(_origin(schema, schema, rows).read())
        vectors, width = batch.vectors, batch.schema.span.stop
        if batch.schema.indexed:
            return csr(vectors, width)
        width = max(width, int(vectors.indices.max(initial=0)) + 1)
        values = to_numbers(vectors.values)[0].to_numpy()
        matrix = csr(replace(vectors, codes=vectors.indices - base), width - base, values)
        return matrix.toarray() if library == "numpy" else matrix

    def _vector_row(self, row: Any) -> Any:
        schema, keyed = self._trained, hasattr(row, "keys")
        origin = _origin(schema, schema, Rows(0, (), count=1))
        if schema.indexed:
            indices = [own[0] for own in row[1:]] if schema.valued else row[1:]
            vectors = Vectors(np.array([len(indices)]), np.array(indices, np.int64))
            batch = Batch(schema, {}, np.arange(1), origin.ledger(), vectors)
            names = self._run(schema).on_batch(batch).vectors.as_lists()[0]
            pairs = ((name, own[1]) for name, own in zip(names, row[1:], strict=True))
            return [row[0], *(pairs if schema.valued else names)]
        words = ["0", *(f"{i}:{written(v) or 'NaN'}" for i, v in row.items())] if keyed else row
        line = pl.Series([(row if isinstance(row, str) else " ".join(map(str, words))).strip()])
        lines = Batch(schema, {}, np.arange(1), origin.ledger(), lines=line)
        batch = self._run(schema).on_batch(LibsvmReader().parse(lines))
        if batch.schema.indexed:
            found = batch.vectors.indices.tolist()
            entries = (
                zip(found, batch.vectors.values, strict=True) if batch.schema.valued else found
            )
            return [None if keyed else batch.cells(TARGET)[0], *entries]
        if keyed:
            values = to_numbers(batch.vectors.values)[0]
            return dict(zip(batch.vectors.indices.tolist(), values, strict=True))
        return libsvm_lines(batch).item().split(" ")


def _origin(own: Schema, given: Schema, rows: Rows) -> PartOrigin:
    return PartOrigin(MemoryReader(), own, Scan(given), rows)


def _keys(given: Schema, keys: Sequence[Any]) -> dict[str, Any]:
    """The data's own key for each of the model's names."""
    return dict(zip(given.names, keys, strict=False))
