"""Tables in memory: Polars, pandas, Arrow, NumPy and SciPy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ftops.artifacts.lineage import Lineage, digest
from ftops.columns.batch import Batch
from ftops.columns.fields import Field, Vector
from ftops.columns.ledger import Place
from ftops.columns.row_values import is_gap, series_of
from ftops.columns.schema import LABEL, Schema
from ftops.columns.vectors import Vectors, offsets_of
from ftops.errors import InputError
from ftops.io import parts
from ftops.io.arrow import restored, to_polars
from ftops.io.parts import Part
from ftops.io.source import PartOrigin, Reader, Source, Style
from ftops.libs import Array, np, pa, pl, sparse

Placed = Sequence[tuple[Any, "int | pl.Series"]]
"""Each output column's key, and either its cells or its position in the input."""


def library_of(data: Any) -> str:
    modules = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((name for name in modules if name in (*FRAMES, "scipy")), "")


def csr(vectors: Vectors, width: int, values: Array | None = None) -> Any:
    if values is None:
        values = vectors.values.cast(pl.Float64).to_numpy(writable=True)
    shape = len(vectors.lengths), width
    return sparse.csr_matrix((values, vectors.indices, offsets_of(vectors.lengths)), shape)


class Frame(ABC):
    """A table whose columns are converted only if asked for, so that the others stay untouched."""

    keyed = True

    def __init__(self, data: Any) -> None:
        self.data = data
        self.mixed: set[int] = set()
        """The columns that became text, although some of their objects were not."""

    @property
    @abstractmethod
    def keys(self) -> list[Any]: ...

    @abstractmethod
    def _column(self, at: int) -> pl.Series: ...

    @abstractmethod
    def rebuilt(self, columns: Placed) -> Any:
        """A table of the same kind."""

    def retyped(self, table: Any, keys: Collection[Any]) -> Any:
        """A rebuilt table in which these columns have the library's own types back."""
        return table

    def column(self, at: int, keep_type: bool = False) -> pl.Series:
        cells = self._column(at)
        gaps = cells.null_count() + (cells.is_nan().sum() if cells.dtype.is_float() else 0)
        if gaps == len(cells) > 0 and not keep_type:  # Its type is a library's guess.
            return pl.Series([None] * len(cells))
        # Categories' codes depend on what else the process has read.
        return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells

    def _objects(self, at: int, cells: Any) -> pl.Series:
        series = series_of(cells)
        if series.dtype == pl.String and not all(isinstance(c, str) or is_gap(c) for c in cells):
            self.mixed.add(at)
        return series

    def arrow_schema(self) -> Any:
        """The types to write untouched columns in, where Polars would change them."""
        return None

    def schema(self) -> Schema:
        """The columns, with their types not yet known."""
        fields = [Field(str(key), "other") for key in self.keys]
        return Schema.named(fields) if self.keyed else Schema.unnamed(fields)


class PolarsFrame(Frame):
    @property
    def keys(self) -> list[Any]:
        if not isinstance(self.data, pl.DataFrame):
            raise InputError(
                f"A Polars table must be a DataFrame, not a {type(self.data).__name__}."
            )
        return self.data.columns

    def _column(self, at: int) -> pl.Series:
        return pl.Series(self.data.to_series(at))

    def rebuilt(self, columns: Placed) -> Any:
        return pl.DataFrame({k: self._column(c) if isinstance(c, int) else c for k, c in columns})


class ArrowFrame(Frame):
    @property
    def keys(self) -> list[Any]:
        return list(self.data.column_names)

    def arrow_schema(self) -> Any:
        return self.data.schema

    def _column(self, at: int) -> pl.Series:
        return to_polars(self.data.column(at))

    def rebuilt(self, columns: Placed) -> Any:
        arrays = [self.data.column(c) if isinstance(c, int) else c.to_arrow() for _, c in columns]
        return pa.Table.from_arrays(arrays, [key for key, _ in columns])

    def retyped(self, table: Any, keys: Collection[Any]) -> Any:
        for key in keys:
            column = restored(table[key], self.data.schema.field(key).type)
            table = table.set_column(table.column_names.index(key), key, column)
        return table


class PandasFrame(Frame):
    @property
    def keys(self) -> list[Any]:
        if self.data.ndim != 2:
            raise InputError("This takes a DataFrame. For one row, use transform_row.")
        return list(self.data.columns)

    def arrow_schema(self) -> Any:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):  # Mixed objects.
            schema = pa.Schema.from_pandas(self.data, preserve_index=False)
            odd = any(map(_is_only_in_pandas, self.data.dtypes)) or pa.uuid() in schema.types
            return None if odd else schema
        return None

    def _column(self, at: int) -> pl.Series:
        cells = self.data.iloc[:, at]
        if cells.dtype in (np.float64, np.int64):
            return pl.Series(cells.to_numpy(copy=True), nan_to_null=True)
        if _is_only_in_pandas(cells.dtype):
            is_sparse, objects = str(cells.dtype).startswith("Sparse"), cells.astype(object)
            return series_of(c if is_sparse or is_gap(c) else str(c) for c in objects)
        if cells.dtype != object:
            return to_polars(pa.array(cells, from_pandas=True))
        with suppress(pa.ArrowException, OverflowError, TypeError):
            if (array := pa.array(cells, from_pandas=True)).type in (pa.string(), pa.bool_()):
                return pl.Series(array)
        return self._objects(at, cells)

    def rebuilt(self, columns: Placed) -> Any:
        import pandas as pd

        def as_pandas(cells: pl.Series) -> Any:
            if cells.dtype in (pl.Int64, pl.UInt64) and cells.has_nulls():  # Floats would round.
                return pd.array(cells.to_list(), str(cells.dtype))
            if cells.dtype == pl.Float64 or (cells.dtype.is_integer() and not cells.has_nulls()):
                return cells.to_numpy(writable=True)
            return cells.to_pandas().set_axis(self.data.index)

        # pandas is slow with a column at a time, so it gets the kept ones and the new ones whole.
        kept = {at: own for at, (_, own) in enumerate(columns) if isinstance(own, int)}
        new = {at: as_pandas(c) for at, (_, c) in enumerate(columns) if not isinstance(c, int)}
        halves = [
            self.data.take(list(kept.values()), axis=1),
            pd.DataFrame(new, self.data.index, copy=False),
        ]
        table = pd.concat(halves, axis=1).take(np.argsort([*kept, *new]), axis=1)
        return table.set_axis([key for key, _ in columns], axis=1)

    def retyped(self, table: Any, keys: Collection[Any]) -> Any:
        for key in keys:
            if (dtype := self.data[key].dtype) == table[key].dtype:
                continue
            is_new = hasattr(dtype, "categories") and not table[key].isin(dtype.categories).all()
            table[key] = table[key].astype("category" if is_new else dtype)
        return table


def _is_only_in_pandas(dtype: Any) -> bool:
    """Arrow would store these as the numbers inside them."""
    values = getattr(getattr(dtype, "categories", None), "dtype", dtype)
    return str(values).startswith(("period", "interval", "Sparse"))


class NumpyFrame(Frame):
    keyed = False

    @property
    def keys(self) -> list[Any]:
        if self.data.ndim != 2:
            raise InputError("This takes a 2-D array. For one row, use transform_row.")
        return list(range(self.data.shape[1]))

    def _column(self, at: int) -> pl.Series:
        cells = np.asarray(self.data)[:, at]
        return self._objects(at, cells) if cells.dtype == object else pl.Series(cells)

    def rebuilt(self, columns: Placed) -> Any:
        data = np.asarray(self.data)
        arrays = [data[:, c] if isinstance(c, int) else c.to_numpy() for _, c in columns]
        exact = all(
            own.dtype.kind in "fb" or (own.dtype.kind in "iu" and abs(own).max(initial=0) < 2**53)
            for own in arrays
        )
        if not exact:
            arrays = [
                data[:, c] if isinstance(c, int) else np.array(c.to_list()) for _, c in columns
            ]
        return np.column_stack([own if exact else own.astype(object) for own in arrays])


FRAMES = {"polars": PolarsFrame, "pyarrow": ArrowFrame, "pandas": PandasFrame, "numpy": NumpyFrame}


def frame_of(data: Any) -> Frame:
    if (kind := FRAMES.get(library_of(data))) is None:
        raise InputError(f"A table must be of Polars, pandas, Arrow or NumPy, not {type(data)}.")
    return kind(data)  # type: ignore[abstract]


def typed(schema: Schema, columns: dict[str, pl.Series], mixed: Collection[int]) -> Schema:
    """The schema with the types that these columns turned out to have."""
    found = (Field.of(n, c.dtype) for n, c in columns.items() if schema.position(n) not in mixed)
    return schema.with_fields(
        replace(schema.field(own.name), holds=own.holds, listed=own.listed) for own in found
    )


def matrix_vectors(data: Any, base: int) -> Vectors:
    """Column 0 of a SciPy matrix or a NumPy array is the index `base`."""
    matrix = sparse.csr_array(data, dtype=float, copy=True)
    matrix.sum_duplicates()
    indices = matrix.indices.astype(np.int64) + base
    return Vectors(np.diff(matrix.indptr), indices, pl.Series(matrix.data))


@dataclass(frozen=True)
class Rows(Part):
    """A part that holds its rows."""

    columns: Sequence[pl.Series | None] = ()
    vectors: Vectors | None = None
    first: int = 0
    count: int = 0


@dataclass(frozen=True)
class MemoryReader(Reader):
    advice: str = ""

    def read(self, origin: PartOrigin) -> Batch:
        part, schema = origin.part, origin.scan.schema
        assert isinstance(part, Rows)
        pairs = zip(schema.names, part.columns, strict=True)
        columns = {name: cells for name, cells in pairs if cells is not None}
        return Batch(schema, columns, np.arange(part.count), origin.ledger(), part.vectors)

    def places(self, part: Part) -> Iterator[Place]:
        assert isinstance(part, Rows)
        for row in range(part.count):
            cells = (own[row] for own in part.columns if own is not None)
            yield Place("The data's", "row", part.first + row, ", ".join(map(str, cells)))


def open_frame(data: Any) -> Source:
    """A table in memory as the input of a fit or a job."""
    vectors, spellings, arrow_schema = None, tuple[str, ...](), None
    if library_of(data) == "scipy":
        vectors, columns = matrix_vectors(data, 1), [pl.Series(np.arange(data.shape[0]))]
        schema = Schema((Field.typed(LABEL, "integer"),), vector=Vector(1, data.shape[1] + 1))
    else:
        frame = frame_of(data)
        columns = [frame.column(at, keep_type=True) for at in range(len(frame.keys))]
        arrow_schema = frame.arrow_schema()
        fields = [Field.of(str(key), c.dtype) for key, c in zip(frame.keys, columns, strict=True)]
        named = frame.keys != list(range(len(fields)))
        schema = Schema.named(fields) if named else Schema.unnamed(fields)
        spellings = tuple(field.name for field in fields if named)
    if not columns or not (rows := len(columns[0])):
        raise InputError("The table has no rows.")
    size = 8 * (rows * len(columns) + (len(vectors.codes) if vectors else 0))
    step = max(rows * parts.part_bytes(size) // size, 1)
    cut: list[Part] = []
    for first in range(0, rows, step):
        own, length = [cells.slice(first, step) for cells in columns], min(step, rows - first)
        some = vectors and vectors.take(np.arange(first, first + length))
        cut.append(Rows(len(cut), (), length / rows, own, some, first, length))
    lineage = Lineage(digest(rows, [cells.head(100).to_list() for cells in columns[:100]]))
    style = Style(
        "libsvm" if vectors else "parquet", spellings=spellings, arrow_schema=arrow_schema
    )
    return Source(MemoryReader(Reader.advice), schema, cut, style, lineage)
