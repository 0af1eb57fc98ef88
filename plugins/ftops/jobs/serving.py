"""A saved model in memory, for frames and single rows. Imports neither Airflow nor Spark."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from typing import Any

from ftops.errors import InputError
from ftops.formats.batch import Batch, DenseBatch, Place, Reader, Trail
from ftops.formats.cells import spell, to_numbers
from ftops.formats.convert import to_dense, to_instances
from ftops.formats.lines import LibsvmReader
from ftops.formats.parts import Part
from ftops.formats.schema import LABEL, LINE, Schema, align
from ftops.formats.sparse import SparseBatch, offsets_of
from ftops.formats.writers import libsvm_lines
from ftops.jobs.chain import Chain
from ftops.libs import Array, np, pl, sparse

# A part that is a vanishing share of its input gives almost nothing to surveys, unread here.
IN_MEMORY = Part(0, (), share=1e-9)


@dataclass(frozen=True)
class FrameReader(Reader):
    schema: Schema
    names: tuple[str, ...] = ()

    def read(self, trail: Trail) -> Batch:
        raise NotImplementedError

    def places(self, part: Part) -> Iterator[Place]:
        return (Place("The data's", "row", number, "") for number in count())

    def trail(self) -> Trail:
        return Trail(IN_MEMORY, self, advice="")


def csr(lengths: Array, indices: Array, width: int, values: Array | None = None) -> Any:
    values = np.ones(len(indices)) if values is None else values
    return sparse.csr_matrix((values, indices, offsets_of(lengths)), (len(lengths), width))


class Model:
    """A fitted transform or pipeline. It can be shared between threads."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._encodes = chain.output_schema.kind == "instances"
        self._row_plan = lru_cache(maxsize=64)(self._plan_row)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._chain,)

    def inverse(self) -> Model:
        """The model that undoes this one."""
        return Model(self._chain.inverse())

    def transform(self, data: Any, *, sparse: bool = False) -> Any:
        """Transform a Polars, pandas or Arrow table or a NumPy array, and return the same kind.

        Dummy gives the columns `target` and `indices`; with `sparse=True`, or for a NumPy array,
        it gives a SciPy CSR matrix. A model fitted on libsvm takes a SciPy matrix or a NumPy
        array whose column 0 is the model's lowest index.
        """
        if sparse and not self._encodes:
            raise InputError("Only a model that ends in Dummy gives a sparse matrix.")
        library = type(data).__module__.partition(".")[0]
        if self._chain.schema.sparse:
            batch, spellings = self._from_matrix(data, library), dict[str, Any]()
        else:
            batch, spellings = self._from_frame(data, library)
        batch = self._run(batch)
        width = self._chain.output_schema.width
        if isinstance(batch, SparseBatch):
            base, width = self._chain.schema.base, max(width, int(batch.indices.max(initial=0)) + 1)
            values = to_numbers(batch.entries)[0].to_numpy()
            matrix = csr(batch.lengths, batch.indices - base, width - base, values)
            return matrix.toarray() if library == "numpy" else matrix
        if self._encodes and (sparse or library in ("numpy", "scipy")):
            rows = to_instances(batch)
            return csr(rows.lengths, rows.indices(), width)
        return _like(data, library, to_dense(batch, self._chain.schema).frame, spellings)

    def transform_row(self, row: Sequence[Any] | Mapping[Any, Any]) -> Any:
        """Transform one record: a list for a sequence, and a dict for a dict.

        A missing result is None. Dummy gives `[target, index, index…]` for either. A record for
        a model fitted on libsvm is its words, `["1", "3:0.5"]`, or `{index: value}`.
        """
        keyed = isinstance(row, Mapping)
        if self._chain.schema.sparse:
            return self._libsvm_row(row)
        if isinstance(row, Mapping):
            functions, names = self._row_plan(tuple(row))
            cells = [*row.values(), None] if self._encodes else list(row.values())
        else:
            functions, names = self._row_plan(len(row))
            cells = list(row)
        for function in functions:
            cells = function(cells)
        return dict(zip(names, cells, strict=True)) if keyed and not self._encodes else cells

    def _run(self, batch: Batch) -> Batch:
        for step in self._chain.steps:
            batch = step.model.apply(step.model.read(batch))
        return batch

    def _aligned(self, header: Sequence[Any] | int) -> tuple[Schema, tuple[str, ...]]:
        """The data's schema, and the model's names for its columns."""
        trained, needs = self._chain.schema, self._chain.needs
        if isinstance(header, int) or list(header) == list(range(len(header))):
            given = Schema.unnamed(header if isinstance(header, int) else len(header))
        else:
            given = Schema.named([str(name) for name in header])
        if trained.kind == "instances":
            return given, trained.names
        return given, align(given, trained, [name for name in needs if name != self._target])

    @property
    def _target(self) -> str | None:
        """Dummy's target, which data for serving need not have."""
        return str(self._chain.steps[-1].model.needs[0]) if self._encodes else None

    def _plan_row(
        self, header: tuple[Any, ...] | int
    ) -> tuple[list[Callable[[list[Any]], list[Any]]], list[Any]]:
        _, names = self._aligned(header)
        spellings = {} if isinstance(header, int) else dict(zip(names, header, strict=True))
        if self._encodes and not isinstance(header, int):
            names += ("\n" if self._target in names else str(self._target),)
        schema, functions = replace(self._chain.schema, names=names), []
        for step in self._chain.steps:
            functions.append(step.model.row_function(schema) or _through_batch(step.model, schema))
            schema = step.model.output_schema(schema)
        return functions, [spellings.get(name, name) for name in schema.names]

    def _libsvm_row(self, row: Sequence[Any] | Mapping[Any, Any]) -> Any:
        words = row
        if isinstance(row, Mapping):
            words = ["0", *(f"{index}:{spell(value) or 'NaN'}" for index, value in row.items())]
        line = row if isinstance(row, str) else " ".join(map(str, words))
        reader = FrameReader(self._chain.schema)
        lines = DenseBatch(pl.DataFrame({LINE: [line.strip()]}), np.arange(1), reader.trail())
        batch = self._run(LibsvmReader(reader.schema).parse(lines))
        if not isinstance(batch, SparseBatch):
            encoded = to_instances(batch)
            return [None if isinstance(row, Mapping) else encoded.targets[0], *encoded.flat()]
        if isinstance(row, Mapping):
            return dict(zip(batch.indices.tolist(), to_numbers(batch.entries)[0], strict=True))
        return libsvm_lines(batch).item().split(" ")

    def _from_frame(self, data: Any, library: str) -> tuple[Batch, dict[str, Any]]:
        header: list[Any]
        if library == "numpy":
            if data.ndim != 2:
                raise InputError("transform takes a 2-D array. For one row, use transform_row.")
            header, columns = list(range(data.shape[1])), [_series(column) for column in data.T]
        elif library == "pandas":
            header, columns = list(data.columns), [_series(column) for _, column in data.items()]
        elif library in ("polars", "pyarrow"):
            frame = pl.DataFrame(data)
            header, columns = frame.columns, frame.get_columns()
        else:
            raise InputError(f"transform takes Polars, pandas, Arrow or NumPy, not {type(data)}.")
        given, names = self._aligned(header)
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        if self._target is not None and self._target not in names:
            frame = frame.with_row_index(self._target)
        batch = DenseBatch(frame, np.arange(frame.height), FrameReader(given, names).trail())
        return batch, {} if self._encodes else dict(zip(names, header, strict=True))

    def _from_matrix(self, data: Any, library: str) -> Batch:
        if library not in ("scipy", "numpy"):
            raise InputError("A model fitted on libsvm takes a SciPy matrix or a NumPy array.")
        matrix, schema = sparse.csr_array(data, dtype=float, copy=True), self._chain.schema
        matrix.sum_duplicates()
        rows = np.arange(matrix.shape[0])
        return SparseBatch(
            pl.DataFrame({LABEL: rows}),
            rows,
            FrameReader(schema).trail(),
            np.diff(matrix.indptr),
            matrix.indices.astype(np.int64) + schema.base,
            pl.Series(matrix.data),
        )


def _series(column: Any) -> pl.Series:
    if column.dtype != object:
        return pl.Series(column)
    cells = [None if cell is None or spell(cell) == "" else cell for cell in column]
    if len({type(cell) for cell in cells} - {type(None)}) > 1:
        cells = [cell if cell is None else spell(cell) for cell in cells]
    return pl.Series(cells, strict=False)


def _through_batch(model: Any, schema: Schema) -> Callable[[list[Any]], list[Any]]:
    def transform(cells: list[Any]) -> list[Any]:
        frame = pl.DataFrame({name: [cell] for name, cell in zip(schema.names, cells, strict=True)})
        batch = DenseBatch(frame, np.arange(1), FrameReader(schema).trail())
        return list(model.apply(model.read(batch)).frame.row(0))

    return transform


def _like(data: Any, library: str, frame: pl.DataFrame, spellings: dict[str, Any]) -> Any:
    """The frame as the kind of thing that `data` is."""
    header = [spellings.get(name, name) for name in frame.columns]
    if library == "numpy":
        mixed = any(not dtype.is_numeric() for dtype in frame.dtypes)
        return np.array(frame.rows(), object).reshape(frame.shape) if mixed else frame.to_numpy()
    if library == "pandas":
        return frame.to_pandas().set_axis(header, axis=1).set_axis(data.index)
    frame.columns = header
    return frame.to_arrow() if library == "pyarrow" else frame
