"""A transform is options that can be fitted. A step is what its fit learned."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from upath import UPath

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.model_file import fingerprint
from ftops.artifacts.paths import Folder, Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import Shape, of_sources
from ftops.columns.vectors import Vectors
from ftops.core.reading import Inputs, Reading
from ftops.engines.base import Each
from ftops.engines.lookup import Lookup
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import Array, np
from ftops.options import Job

if TYPE_CHECKING:
    from ftops.core.recall import Fits
    from ftops.libs import pl

type Results = Array | Sequence[pl.Series] | Vectors
"""A matrix with a row for each output, a series for each, or the new vector column."""
RowFunction = Callable[[list[Any]], list[Any]]


class Step[In: Inputs](ABC):
    """The mathematics of one transform. The runner reads its inputs and places its results."""

    shapes_values: ClassVar[bool] = True
    """Whether a fit's data shape the values written, so that splitting those would leak."""
    is_cross_fitted: ClassVar[bool] = False
    """Whether its fit's output differs from what it gives for the same rows later."""
    is_index: ClassVar[bool] = False
    """Whether it gives out numbers for values, which then must keep their meaning."""
    exports: ClassVar[str | None] = None
    """The folder that `export` writes."""

    @property
    @abstractmethod
    def reading(self) -> Reading[In]: ...

    @abstractmethod
    def transform(self, inputs: In) -> Results: ...

    @abstractmethod
    def output_schema(self, schema: Schema) -> Schema:
        """The columns that this step makes of data with this schema."""

    @property
    def outputs(self) -> Sequence[Column]:
        """The columns that `transform` gives."""
        return self.reading.columns

    @property
    def title(self) -> str:
        return type(self).__name__.removesuffix("Model")

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        """Of its outputs. By default each depends on all that the step reads and has learned."""
        own = self._whole_fit if learned and self.outputs else ()
        return dict.fromkeys(
            self.outputs, of_sources(list(map(schema.shape, self.reading.columns)), own)
        )

    def shaped_by(self, parameters: object) -> Shape:
        return (f"{self.title}:{fingerprint(parameters)}",)

    @cached_property
    def _whole_fit(self) -> Shape:
        return self.shaped_by(self)

    # What only some steps have

    @property
    def row_id(self) -> str | None:
        """A column that is only passed on, so that rows can be numbered where it is absent."""
        return None

    @property
    def index_state(self) -> str | None:
        """What tells its index from others, if it `is_index` and that is known."""
        return None

    @property
    def label(self) -> Column | None:
        """The label of its fit, or the target that it passes on."""
        return self.row_id

    def skipping(self, unwanted: Set[Column]) -> Step[In]:
        """The step without the work for these outputs, if it can leave that out."""
        return self

    @property
    def carried(self) -> Sequence[str]:
        """Columns that go on beside its features, where new data has them."""
        return ()

    @property
    def aliases(self) -> Mapping[str, str]:
        """The names that the config gives to columns."""
        return {}

    @property
    def lookup(self) -> Lookup | None:
        """Names among which the engine finds the `keys` of the inputs, as their `found`."""
        return None

    def reading_for(self, schema: Schema, each: Each) -> Reading[In]:
        """The reading, made ready for the types that new data has."""
        return self.reading

    def row_function(self, schema: Schema) -> RowFunction | None:
        """A quick way from the cells of the reading's columns to those of the outputs.

        It may give an empty list for a row that it leaves to `transform`.
        """
        return None

    def inverse(self, schema: Schema) -> Step[Any] | None:
        """The step that undoes this one, given this one's input. None leaves its work in place."""
        raise InputError(f"{self.title} discards information, so it has no inverse.")

    def tally(self, inputs: In, results: Any) -> Array:
        """Counts to sum over all rows, for the report."""
        return np.zeros(0)

    def remarks(self, schema: Schema, tally: Array) -> list[str]:
        """What the user should know of those counts."""
        return []

    def export(self, schema: Schema, out: Folder, each: Each) -> dict[str, Any]:
        """Write any further outputs. Returns result keys; a Folder stands for its path."""
        return {}

    def beside(self, folder: UPath, sizes: Mapping[str, int]) -> Step[In]:
        """The step, told of the files that its fit exported, so that it can share them."""
        return self


@dataclass(frozen=True)
class Fitted:
    step: Step[Any]
    inputs: Table[Any]
    """The fit's rows, as the step reads them."""
    result: dict[str, Any] = field(default_factory=dict)
    borrowed_from: Lineage | None = None
    """The rows that an earlier fit saw, if this step takes its parameters."""
    cross_fitted: Callable[[Any], Results] | None = None
    """Takes the place of the step's `transform`, for the rows that it was fitted on."""
    remarks: Sequence[str] = ()


class Transform(Job):
    extra_keys: ClassVar[tuple[str, ...]] = ()
    """What a fit adds to the result."""
    comes_last: ClassVar[bool] = False
    """Whether it leaves no columns for another step."""
    keeps_index: ClassVar[bool] = False
    """Whether it numbers values in a way that later runs can go on from."""
    run_options: ClassVar[tuple[str, ...]] = ()
    """Besides paths, the options that may change from run to run."""
    counts_rows: ClassVar[bool] = False
    """Whether copies of a row would mislead its fit, so that oversampled input is refused."""

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        return ("data", "model", *cls.extra_keys)

    @property
    def steps(self) -> Sequence[Transform]:
        return (self,)

    @property
    def learns(self) -> bool:
        """Whether the step depends on the data, so that fitting it on test data would leak."""
        return True

    @property
    def label_item(self) -> str | None:
        """How its options refer to the label's column."""
        return None

    @property
    def publishes(self) -> bool:
        """Whether its fit changes something that other runs share."""
        return False

    @property
    def has_index(self) -> bool:
        """Whether it goes on from an index, or starts one that later runs go on from."""
        return False

    def identity(self) -> str:
        """The options that make it the same step from one run to the next."""
        options = self.model_dump(
            exclude={*self.path_options, *self.run_options}, exclude_defaults=True
        )
        return json.dumps(options, sort_keys=True)

    def remembered(self, keys: Sequence[str], storage: Storage) -> Sequence[Fits]:
        """What its index has of the fits of the steps before it, which have these keys."""
        return ()

    def fit_after(self, table: Table[Batch], earlier: Fits) -> Fitted:
        return self.fit(table)

    @abstractmethod
    def reading(self, schema: Schema, storage: Storage) -> Reading[Any]: ...

    def columns_read(self, schema: Schema, storage: Storage) -> Sequence[Column]:
        """By its fit."""
        columns = list(self.reading(schema, storage).columns)
        with suppress(InputError):  # Data to predict has no label.
            columns += [schema.key_column(self.label_item)] if self.label_item else []
        return columns

    def check(self, table: Table[Batch]) -> Callable[[Batch], Batch]:
        """Sets aside the rows that a fit would, and learns nothing."""
        reading = self.reading(table.schema, table.context.storage)
        return lambda batch: reading.read(batch).batch

    def learn(self, reading: Any, table: Table[Any]) -> Step[Any]:
        """Fit on a table of what the reading gives."""
        raise NotImplementedError

    def fit(self, table: Table[Batch]) -> Fitted:
        reading = self.reading(table.schema, table.context.storage)
        inputs = table.map(reading.read)
        inputs = inputs.cache() if self.learns else inputs
        with np.errstate(all="ignore"):
            return Fitted(self.learn(reading, inputs), inputs)
