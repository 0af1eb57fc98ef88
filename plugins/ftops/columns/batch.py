"""The rows of one part, as typed columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ftops.columns.fields import PLAIN
from ftops.columns.ledger import Fault, Ledger
from ftops.columns.schema import Column, Schema
from ftops.columns.values import not_of_type, to_declared, to_numbers, to_values
from ftops.columns.vectors import Vectors, check_fillable
from ftops.libs import Array, np, pl


@dataclass(frozen=True)
class Batch:
    schema: Schema
    columns: Mapping[str, pl.Series]
    """By name. The schema has their order."""
    records: Array
    """Each row's ordinal among the records of its part."""
    ledger: Ledger
    vector_column: Vectors | None = None
    lines: pl.Series | None = None
    """Each row's own text, while nothing has changed it."""
    bare: bool = False
    """Whether no text cell needs quotes, under the separator that it was read with."""

    def __len__(self) -> int:
        return len(self.records)

    @property
    def vectors(self) -> Vectors:
        assert self.vector_column is not None
        return self.vector_column

    @property
    def nbytes(self) -> int:
        held = [*self.columns.values(), *([] if self.lines is None else [self.lines])]
        # Polars leaves the 16-byte view of each string out of its estimate.
        views = 16 * sum(isinstance(own.dtype, pl.String) for own in held)
        vectors = self.vector_column.nbytes if self.vector_column else 0
        return int(sum(own.estimated_size() for own in held)) + len(self) * (8 + views) + vectors

    # Reading columns

    def cells(self, column: Column) -> pl.Series:
        """One column as it is."""
        return self.vectors.cells(column) if isinstance(column, int) else self.columns[column]

    def values(self, column: Column) -> pl.Series:
        """One column as categories."""
        return to_values(self.cells(column), self.schema.field(column))

    def typed(self, name: str) -> pl.Series:
        """One column for typed output: in its declared type, if it has one."""
        field = self.schema.field(name)
        return to_declared(self.cells(name), field)[0] if field.declared else self.cells(name)

    def numbers(self, columns: Sequence[Column]) -> tuple[Batch, Array]:
        """The rows whose cells in these columns are numbers or missing, and those as floats.

        The matrix has a row for each column, and NaN for a missing value.
        """
        if self.schema.sparse:
            check_fillable(len(columns))
            batch, positions, numbers = self.stored_numbers(columns)
            return batch, batch.vectors.filled(len(columns), positions, numbers)
        values = np.empty((len(columns), len(self)))
        wrong_in = np.full(len(self), -1)
        for at in reversed(range(len(columns))):
            floats, wrong = to_numbers(self.cells(columns[at]), self.schema.field(columns[at]))
            if wrong is not None:
                wrong_in[wrong.to_numpy()] = at
            values[at] = floats.to_numpy()

        def why(row: int) -> tuple[Column, str]:
            column = columns[wrong_in[row]]
            return column, not_of_type(self.cells(column)[row], self.schema.field(column))

        good = self.reject(wrong_in >= 0, why)
        return good, values if good is self else np.ascontiguousarray(values[:, wrong_in < 0])

    def stored_numbers(self, columns: Sequence[Column] | None) -> tuple[Batch, Array, Array]:
        """As `numbers`, for just the vector column's entries: with their positions, unfilled."""
        positions, entries = self.vectors.selected(columns), self.vectors.values
        chosen = np.flatnonzero(positions >= 0)
        numbers, wrong = to_numbers(
            entries if len(chosen) == len(positions) else entries.gather(chosen)
        )
        if wrong is None:
            return self, positions, numbers.to_numpy()
        good = self.reject_entries(chosen[wrong.to_numpy()], lambda cell: not_of_type(cell, PLAIN))
        return good.stored_numbers(columns)

    def peek(self, columns: Sequence[Column], rows: Array) -> Array:
        """A few rows as a matrix of numbers, with NaN for anything else."""
        if self.schema.sparse:
            vectors = self.vectors.take(rows)
            positions = vectors.selected(columns)
            numbers = to_numbers(vectors.values.filter(positions >= 0))[0]
            return vectors.filled(len(columns), positions, numbers.to_numpy())
        few = (to_numbers(self.cells(c).gather(rows), self.schema.field(c))[0] for c in columns)
        return np.array([own.to_numpy() for own in few]).reshape(len(columns), len(rows))

    # Changing columns

    def with_vectors(self, vectors: Vectors) -> Batch:
        return replace(self, vector_column=vectors, lines=None)

    def with_numbers(self, columns: Sequence[Column], values: Array, whole: bool = False) -> Batch:
        """Set columns to the rows of a matrix."""
        if self.schema.sparse:
            return self.with_vectors(self.vectors.with_numbers(columns, values, whole))
        changed, gaps = dict(self.columns), np.asarray(np.isnan(values).any(axis=1))
        for column, row, has_gaps in zip(columns, values, gaps, strict=True):
            numbers = pl.Series(str(column), row, nan_to_null=bool(has_gaps))
            changed[str(column)] = numbers.cast(pl.Int32) if whole else numbers
        return replace(self, columns=changed, lines=None)

    def with_cells(self, changed: Mapping[Column, pl.Series]) -> Batch:
        columns, vectors = dict(self.columns), self.vector_column
        for column, cells in changed.items():
            if isinstance(column, str):
                columns[column] = cells
            elif vectors:
                vectors = vectors.with_cells(column, cells)
        return replace(self, columns=columns, vector_column=vectors, lines=None)

    def without(self, columns: Iterable[Column]) -> Batch:
        """Let go of the cells of columns that a step has read and will not pass on."""
        if self.schema.sparse:
            return self.with_vectors(self.vectors.without(list(columns)))
        dropped = set(columns)
        kept = {name: cells for name, cells in self.columns.items() if name not in dropped}
        return replace(self, columns=kept, lines=None)

    # Choosing rows

    def take(self, rows: Array) -> Batch:
        chosen = pl.Series(rows, dtype=pl.get_index_type())
        return replace(
            self,
            columns={name: cells.gather(chosen) for name, cells in self.columns.items()},
            records=self.records[rows],
            vector_column=self.vector_column and self.vector_column.take(rows),
            lines=None if self.lines is None else self.lines.gather(chosen),
        )

    def sampled(self, keep: Array) -> Batch:
        rows = np.flatnonzero(keep)
        ledger = self.ledger.counting(sampled_out=len(self) - len(rows))
        return replace(self.take(rows), ledger=ledger)

    def reject(
        self,
        bad: Array,
        why: Callable[[int], tuple[Column | None, str] | tuple[Column, str, bool]],
    ) -> Batch:
        """Stop at the first bad row, or set all of them aside. `why` gives the rest of a Fault."""
        rows = np.flatnonzero(bad)
        reported = rows if self.ledger.set_aside else rows[:1]
        return self.with_faults([Fault(int(self.records[row]), *why(int(row))) for row in reported])

    def faults_since(self, earlier: Batch) -> Sequence[Fault]:
        return self.ledger.faults[len(earlier.ledger.faults) :]

    def with_faults(self, faults: Sequence[Fault]) -> Batch:
        if not faults:
            return self
        ledger = self.ledger.with_faults(faults)
        good = ~np.isin(self.records, [fault.record for fault in faults])
        return replace(self.take(np.flatnonzero(good)), ledger=ledger)

    def reject_entries(self, entries: Array, why: Callable[[object], str]) -> Batch:
        """Reject the rows of these entries of the vector column."""
        if not len(entries):
            return self
        vectors, culprit = self.vectors, np.full(len(self), -1)
        culprit[vectors.rows[entries[::-1]]] = entries[::-1]
        return self.reject(
            culprit >= 0,
            lambda row: (
                int(vectors.indices[culprit[row]]),
                why(vectors.values[int(culprit[row])]),
            ),
        )

    def checked(self) -> Batch:
        """The rows whose cells have their declared types."""
        faults: dict[int, Fault] = {}
        for field in self.schema.fields:
            cells = self.columns.get(field.name) if field.declared else None
            if cells is not None and (wrong := to_declared(cells, field)[1]) is not None:
                for row in wrong.arg_true()[: None if self.ledger.set_aside else 1]:
                    reason = not_of_type(cells[row], field, field.read_as)
                    faults.setdefault(row, Fault(int(self.records[row]), field.name, reason))
        return self.with_faults(sorted(faults.values()))
