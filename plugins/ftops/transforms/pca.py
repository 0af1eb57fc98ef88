"""PCA: the k directions of greatest variance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

from pydantic import Field

from ftops.artifacts.model_file import saved
from ftops.columns.batch import Batch
from ftops.columns.fields import Vector
from ftops.columns.schema import Column, Schema
from ftops.columns.vectors import check_fillable, find, offsets_of
from ftops.core.reading import Reading
from ftops.core.step import Results, Step
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import Array, np, sparse
from ftops.stats.eigen import Covariance, block_krylov, top_eigenpairs
from ftops.transforms.numeric import ColumnsTransform, NumericModel, extremes_of, matrices
from ftops.transforms.selection import Entries, Numbers, Selection

WIDEST_COVARIANCE = {"dense": 2_500, "sparse": 500}
FILLED_AT_ONCE = 2_000_000  # numbers


def _rows(entries: Entries, active: Array) -> Any:
    """The entries as a CSR matrix over the active columns."""
    at = find(active, entries.columns)
    known = at >= 0
    offsets = offsets_of(np.bincount(entries.rows[known], minlength=len(entries.batch)))
    shape = len(entries.batch), len(active)
    return sparse.csr_array((entries.values[known], at[known], offsets), shape)


@dataclass(frozen=True)
class KnownEntries(Selection):
    """Counts the selected entries that have no loading, and rejects others that have no place."""

    span: tuple[int, int] = (1, 0)
    active: Array | None = None

    def entries(self, batch: Batch) -> Entries:
        (base, width), vectors = self.span, batch.vectors
        stray = (vectors.indices < base) | (vectors.indices >= width)
        stray &= vectors.selected(self.indices) < 0
        reason = f"PCA renumbers the other features, and only knows indices {base} to {width - 1}"
        entries = super().entries(batch.reject_entries(np.flatnonzero(stray), lambda _: reason))
        assert self.active is not None
        unknown = np.count_nonzero(entries.values[find(self.active, entries.columns) < 0])
        ledger = entries.batch.ledger.counting(unknown_entries=int(unknown))
        return replace(entries, batch=replace(entries.batch, ledger=ledger))


@saved("pca")
@dataclass(frozen=True)
class PCAModel(NumericModel):
    components: Array
    """A row for each component, over the active columns."""
    explained_variance: Array
    total_variance: float
    mean: Array
    center: bool
    whiten: bool
    active: Array
    """The selected columns that hold a value: in dense data, all of them."""
    results: tuple[Column, ...]
    span: tuple[int, int]
    """The base and width of sparse input."""
    appends: ClassVar[bool] = True

    @property
    def outputs(self) -> Sequence[Column]:
        return self.results

    @cached_property
    def _scales(self) -> Array:
        return np.sqrt(self.explained_variance)[:, None] if self.whiten else np.ones((1, 1))

    @cached_property
    def _loadings(self) -> Array:
        return np.ascontiguousarray(self.components.T)

    def map(self, values: Array) -> Array:
        centred = values - self.mean[:, None] if self.center else values
        return np.asarray(self.components @ centred / self._scales)

    def unmap(self, values: Array) -> Array:
        scores = values * self._scales
        if not self.center:
            scores = scores - (self.components @ self.mean)[:, None]
        return np.asarray(self.components.T @ scores + self.mean[:, None])

    @cached_property
    def reading(self) -> Reading[Numbers | Entries]:
        own = self.selection
        if not own.sparse:
            return own
        return KnownEntries(
            own.columns, True, (), True, own.everything, span=self.span, active=self.active
        )

    def transform(self, inputs: Numbers | Entries) -> Results:
        if isinstance(inputs, Numbers):
            return self.map(inputs.values)
        scores = (_rows(inputs, self.active) @ self._loadings).T
        if self.center:
            scores = scores - (self.components @ self.mean)[:, None]
        others = inputs.batch.vectors.without(self.selection.indices)
        others = replace(others, codes=self.renumbered(others.indices))
        return others.with_numbers(self.results, scores / self._scales)

    @cached_property
    def _vacated(self) -> Array:
        selected = np.sort(np.array(self.selection.columns, np.int64))
        return np.asarray(selected[selected >= self.span[0]])

    def renumbered(self, indices: Array) -> Array:
        """Unselected indices, closed up over the selected ones."""
        return np.asarray(indices - np.searchsorted(self._vacated, indices))

    def restored(self, indices: Array) -> Array:
        gaps = self._vacated - np.arange(len(self._vacated))
        return np.asarray(indices + np.searchsorted(gaps, indices, side="right"))

    @property
    def inputs(self) -> Sequence[Column]:
        if self.selection.everything:
            return list(self.active.tolist())
        return [self.selection.columns[at] for at in self.active]

    def output_schema(self, schema: Schema) -> Schema:
        if not schema.sparse:
            if clash := set(self.results) & (set(schema.names) - set(self.selection.columns)):
                raise InputError(f"The input has a column {min(clash)}, which PCA would write.")
            return super().output_schema(schema)
        kept = (
            set() if self.selection.everything else set(schema.binned) - set(self.selection.columns)
        )
        binned = tuple(self.renumbered(np.array(sorted(kept), np.int64)).tolist())
        shaped = () if self.selection.everything else schema.without(self.selection.columns).shapes
        moved = self.renumbered(np.array([column for column, _ in shaped], np.int64)).tolist()
        shapes = tuple(zip(moved, (shape for _, shape in shaped), strict=True))
        vector = Vector(self.span[0], int(self.results[-1]) + 1)
        return replace(schema, binned=binned, shapes=shapes, vector=vector)

    def inverse(self, schema: Schema) -> Step[Any]:
        if schema.sparse:
            check_fillable(len(self.active))
        return Reconstruction(Selection(self.results, complete=True), self, schema)


@dataclass(frozen=True)
class Reconstruction(NumericModel):
    """The selected columns again, in their old places, as nearly as k components allow."""

    pca: PCAModel
    original: Schema

    @property
    def title(self) -> str:
        return "Inverse PCA"

    @property
    def outputs(self) -> Sequence[Column]:
        return self.pca.inputs

    def map(self, values: Array) -> Array:
        return self.pca.unmap(values)

    def transform(self, inputs: Numbers | Entries) -> Results:
        assert isinstance(inputs, Numbers)
        if not inputs.batch.schema.sparse:
            return self.map(inputs.values)
        others = inputs.batch.vectors
        others = replace(others, codes=self.pca.restored(others.indices))
        return others.with_numbers(self.outputs, self.map(inputs.values))

    def output_schema(self, schema: Schema) -> Schema:
        if schema.sparse:
            return self.original
        schema = schema.without(self.selection.columns).with_results(self.outputs, "number")
        places = self.original.positions
        fields = sorted(schema.fields, key=lambda field: places.get(field.name, math.inf))
        return replace(schema, fields=tuple(fields))


class PCA(ColumnsTransform):
    """Replace columns by their k principal components, which follow the unselected columns."""

    k: int = Field(ge=1, description="The number of components.")
    center: bool = Field(default=True, description="Off, project uncentred rows, as Spark ML does.")
    whiten: bool = Field(default=False, description="Scale each component to variance 1.")

    def select(self, schema: Schema) -> Selection:
        return self.whole_rows(schema)

    def learn(self, selection: Selection, table: Table[Any]) -> PCAModel:
        schema = table.schema
        frame = _sparse_frame(table) if selection.sparse else _dense_frame(table, selection)
        width, most = len(frame.active), min(len(frame.active), frame.rows - 1)
        if self.k > most:
            raise InputError(
                f"k is {self.k}, but {frame.rows:,} rows with values in {width:,} columns "
                f"have at most {max(most, 0):,} components."
            )
        if width <= WIDEST_COVARIANCE["sparse" if schema.sparse else "dense"]:
            sums = frame.table.parts.reduce("fit", partial(_covariance, frame.origin, frame.unit))
            mean, total = sums.mean, np.trace(sums.scatter)
            scatters, components = top_eigenpairs(sums.scatter, self.k)
        else:
            mean, total, scatters, components = _by_passes(frame, self.k, table.context.seed)
        if self.whiten and scatters[-1] <= 1e-14 * scatters[0]:
            raise InputError(f"Component {self.k} has no variance to whiten by. Lower k.")
        to_variance = frame.unit / (frame.rows - 1) * frame.unit
        return PCAModel(
            selection,
            components=_signed(components),
            explained_variance=np.maximum(scatters, 0) * to_variance,
            total_variance=float(total * to_variance),
            mean=frame.origin + mean * frame.unit,
            center=self.center,
            whiten=self.whiten,
            active=frame.active,
            results=self._results(selection, schema),
            span=(schema.span.start, schema.span.stop),
        )

    def _results(self, selection: Selection, schema: Schema) -> tuple[Column, ...]:
        if schema.sparse:
            selected = sum(column in schema.span for column in selection.columns)
            first = schema.span.start if selection.everything else schema.span.stop - selected
            return tuple(range(first, first + self.k))
        taken, prefix = set(schema.names) - set(selection.columns), "pc"
        while any(f"{prefix}{n + 1}" in taken for n in range(self.k)):
            prefix = f"{prefix}_"
        return tuple(f"{prefix}{n + 1}" for n in range(self.k))


@dataclass(frozen=True)
class Frame:
    """The data as matrices with a row for each data row, and how to bring them near 0 and 1."""

    table: Table[Any]
    rows: int
    active: Array
    origin: Array
    unit: float


def _dense_frame(table: Table[Numbers], selection: Selection) -> Frame:
    extremes = extremes_of(table, selection)
    unit = float(extremes.unit[extremes.magnitude.argmax()])
    rows, active = int(extremes.count[0]), np.arange(len(selection.columns))
    return Frame(matrices(table).map(np.transpose), rows, active, extremes.low, unit)


def _sparse_frame(table: Table[Entries]) -> Frame:
    rows, active = table.parts.reduce(
        "read",
        lambda entries: (len(entries.batch), np.unique(entries.columns)),
        lambda a, b: (a[0] + b[0], np.union1d(a[1], b[1])),
    )
    matrix = table.map(lambda entries: _rows(entries, active))
    return Frame(matrix, rows, active, np.zeros(len(active)), 1.0)


def _covariance(origin: Array, unit: float, rows: Any) -> Covariance:
    if isinstance(rows, np.ndarray):
        return Covariance.of((rows.T - origin[:, None]) / unit)
    step = FILLED_AT_ONCE // rows.shape[1]
    chunks = (rows[at : at + step].toarray().T for at in range(step, rows.shape[0], step))
    return sum(map(Covariance.of, chunks), Covariance.of(rows[:step].toarray().T))


def _by_passes(frame: Frame, k: int, seed: int) -> tuple[Array, float, Array, Array]:
    """The mean, total scatter, eigenvalues and components, with no d × d matrix."""
    origin, unit, rows = frame.origin, frame.unit, frame.rows
    parts = frame.table.parts.map(lambda x: (x - origin) / unit if origin.any() else x / unit)
    sums, squares = parts.reduce("fit", lambda x: np.array([x.sum(axis=0), (x * x).sum(axis=0)]))
    mean = sums / rows

    def multiply(block: Array) -> Array:
        columns, shift = np.ascontiguousarray(block.T), block @ mean
        product = parts.reduce("fit", lambda x: x.T @ (x @ columns - shift), _add_in_place)
        return np.asarray(product.T)  # The centred scores sum to 0, so x.T needs no centring.

    return mean, float((squares - sums * mean).sum()), *block_krylov(multiply, len(mean), k, seed)


def _add_in_place(first: Array, second: Array) -> Array:
    return np.asarray(np.add(first, second, out=first))


def _signed(components: Array) -> Array:
    """Make the first of each component's largest loadings positive."""
    sizes = abs(components)
    leading = (sizes >= sizes.max(axis=1, keepdims=True) - 1e-9).argmax(axis=1)
    signs = np.sign(components[np.arange(len(components)), leading])
    return np.ascontiguousarray(components * signs[:, None])
