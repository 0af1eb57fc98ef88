"""A transform is options that can be fitted; a model is what the fit learned."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from ftops.artifacts.model_file import saved
from ftops.artifacts.paths import Folder
from ftops.engines.table import Context, Table
from ftops.errors import InputError
from ftops.formats.batch import Batch
from ftops.formats.schema import Column, Schema
from ftops.options import Job
from ftops.report_model import Section

P = TypeVar("P")
RowFunction = Callable[[list[Any]], list[Any]]


class Model(ABC, Generic[P]):
    """Maps batches to batches, in two halves so that a fit can keep the first half's work."""

    shapes_values: ClassVar[bool] = False
    """Whether the fit's data shape the values written, so that splitting those would leak."""

    @property
    @abstractmethod
    def needs(self) -> Sequence[Column]:
        """The columns that new data must have."""

    @property
    def numeric(self) -> Sequence[Column]:
        """The columns that are only ever used as numbers."""
        return ()

    @abstractmethod
    def read(self, batch: Batch) -> P:
        """Check a batch and bring it into the form that `apply` works on."""

    @abstractmethod
    def apply(self, prepared: P, profile: Any = None) -> Batch:
        """Transform a batch, and leave a survey of it on its trail."""

    def run(self, table: Table[P], profile: Any) -> Table[Batch]:
        return table.map(lambda prepared: self.apply(prepared, profile))

    def preload(self) -> None:
        """Read whatever is still in files, so that the model outlives them."""
        return

    def output_schema(self, schema: Schema) -> Schema:
        return schema

    def row_function(self, schema: Schema) -> RowFunction | None:
        """A quick way to transform one dense row in place. None means through a batch."""
        return None

    def inverse(self, schema: Schema) -> Model[Any]:
        """The model that undoes this one, given this one's input."""
        raise InputError(f"{self.title} discards information, so it has no inverse.")

    @property
    def title(self) -> str:
        return type(self).__name__.removesuffix("Model")

    def surveyed(self, schema: Schema) -> tuple[list[str], list[str]]:
        """The titles of what the survey covers, before and after."""
        return [], []

    def sections(self, schema: Schema, survey: Any) -> list[Section]:
        """What the report shows besides the survey."""
        return []

    def publish(self, schema: Schema, survey: Any, out: Folder, context: Context) -> dict[str, Any]:
        """Write any further outputs. Returns result keys; a Folder stands for its path."""
        return {}


@saved("step")
@dataclass(frozen=True)
class Step:
    model: Model[Any]
    schema: Schema
    """Of the step's input."""
    profile: Any = None
    """Of the data that it was fitted on."""


@dataclass(frozen=True)
class Fitted:
    model: Model[Any]
    prepared: Table[Any]
    """The fit's rows, as `model.read` gives them."""
    result: dict[str, Any] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)


class Transform(Job):
    extra_keys: ClassVar[tuple[str, ...]] = ()
    """What a fit adds to the result."""

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        return ("data", "model", *cls.extra_keys)

    @property
    def steps(self) -> Sequence[Transform]:
        return (self,)

    @property
    def learns(self) -> bool:
        """Whether the model depends on the data, so that fitting it on test data would leak."""
        return True

    def numeric(self, schema: Schema) -> Sequence[Column]:
        """As `Model.numeric`."""
        return ()

    @abstractmethod
    def fit(self, table: Table[Batch]) -> Fitted: ...
