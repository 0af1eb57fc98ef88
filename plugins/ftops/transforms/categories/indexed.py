"""The options of a transform that keeps an index."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ftops import limits
from ftops.artifacts.index_store import IndexStore, split_pin
from ftops.artifacts.names import NameList
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.core.recall import Fits
from ftops.core.step import Fitted, Transform
from ftops.engines.base import Admission
from ftops.engines.table import Context, Table
from ftops.option_types import Moment
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.prior_index import fits_of_index, stored_fits

WHEN_FULL = "New values get no number until that is raised, or a store is compacted."


class IndexedTransform(Transform):
    feature_index: str | None = Field(
        default=None,
        description="An earlier `featureIndexs`, or an index store (`store@7` pins a version).",
    )
    index_store: str | None = Field(
        default=None, description="A folder of versions that runs share."
    )
    mode: Literal["extend", "frozen"] | None = Field(
        default=None, description="Add new values, which is the default, or none."
    )
    count_threshold: int = Field(
        default=1, ge=1, description="Leave out new features in fewer rows."
    )
    count_days: int = Field(
        default=1,
        ge=1,
        le=limits.COUNT_DAYS,
        description="With a store: `count_threshold` counts the runs of this many days to `as_of`.",
    )
    as_of: Moment | None = Field(
        default=None,
        description="With a store: the data's date or time. An operator's is its logical date.",
    )

    path_options = ("feature_index", "index_store")
    keeps_index = True
    run_options = ("mode", "as_of", "count_days")
    extra_keys: ClassVar[tuple[str, ...]] = (
        "featureIndexs",
        "numFeatures",
        "newFeatures",
        "unseen",
        "index",
        "indexVersion",
        "countedRuns",
    )

    @model_validator(mode="after")
    def _has_index(self) -> Self:
        if self.mode == "frozen" and self.feature_index is None and self.index_store is None:
            raise ValueError("frozen needs a feature_index or an index_store")
        if self.index_store and split_pin(self.index_store)[1] is not None:
            raise ValueError("index_store takes no @version; pin one with feature_index")
        if self.learns and self.index_store is None and (self.as_of or self.count_days > 1):
            raise ValueError("as_of and count_days need an index_store, which keeps the counts")
        return self

    @property
    def learns(self) -> bool:
        return self.mode != "frozen"

    @property
    def publishes(self) -> bool:
        return self.learns and self.index_store is not None

    @property
    def has_index(self) -> bool:
        return self.feature_index is not None or self.index_store is not None

    @property
    def moment(self) -> datetime | None:
        return datetime.fromisoformat(str(self.as_of)) if self.as_of else None

    def dated(self, as_of: Moment) -> Self:
        return self.model_copy(update={"as_of": self.as_of or as_of}) if self.publishes else self

    def remembered(self, keys: Sequence[str], storage: Storage) -> Sequence[Fits]:
        fits = fits_of_index(self.feature_index, keys, storage) if self.feature_index else []
        if self.index_store and (self.learns or not self.feature_index):
            store = IndexStore(storage.path(self.index_store))
            fits += stored_fits(store, store.newest() if store.is_one() else None, keys)
        return fits

    def fit(self, table: Table[Batch]) -> Fitted:
        return self.fit_after(table, Fits())

    @abstractmethod
    def fit_after(self, table: Table[Batch], earlier: Fits) -> Fitted: ...

    @abstractmethod
    def admission(self, encoder: Any, prior: NameList, context: Context) -> Admission: ...

    def check_counted(self, keys: Table[Keys], encoder: Any) -> None:
        """The last chance to refuse a run's rows before the index grows."""
