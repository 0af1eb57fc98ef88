"""Any transform or pipeline as a transformer of scikit-learn, which only this module imports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.core.step import Transform
from ftops.errors import InputError, quoted, suggest
from ftops.io.frames import FRAMES, Frame, MemoryReader, csr, frame_of, library_of, open_frame
from ftops.jobs.in_memory import InMemory, fit_source
from ftops.jobs.serving import Model
from ftops.libs import Array, np, pl, sparse
from ftops.option_types import DeclaredType
from ftops.options import FitOptions
from ftops.transforms.pipeline import Pipeline

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("ftops.sklearn needs scikit-learn. Install the extra `sklearn`.") from error

CODED_LABELS = ("0", "1", "0.0", "1.0", "false", "true")


class Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a job on X, with y as the label that the job names, and leaves that label out.

    It returns the kind of table that it is given, or a CSR matrix for a job that ends in Dummy.
    `fit_transform` gives the cross-fitted output. After a fit, `model_` is the `ftops.Model`.
    """

    def __init__(
        self,
        job: Transform | Pipeline,
        *,
        types: Mapping[str, DeclaredType] | None = None,
        missing: Any = None,
        seed: int = 0,
    ) -> None:
        self.job = job
        self.types = types
        self.missing = missing
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(self._frame(X, reset=True), y, keeps_output=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        frame = self._frame(X, reset=True)
        fitted = self._fit(frame, y, keeps_output=True)
        schema, batches = fitted.chain.output_schema, fitted.output
        if sum(map(len, batches)) != frame.data.shape[0]:
            raise InputError("A transformer must return every row, so it takes no neg_sample_rate.")
        if schema.indexed:
            return sparse.vstack([csr(own.vectors, schema.span.stop) for own in batches], "csr")
        return self._rebuilt(frame, {name: _joined(batches, name) for name in self._computed})

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        table = self._table(frame, None)
        if self._is_sparse:
            return self.model_.transform(table, sparse=True)
        return self._rebuilt(frame, self.model_.transform(table).select(self._computed).to_dict())

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        known = getattr(self, "feature_names_in_", None)
        if input_features is None:
            input_features = (
                [f"x{at}" for at in range(len(self._names))] if known is None else known
            )
        elif known is not None and list(input_features) != list(known):
            raise ValueError("input_features is not equal to feature_names_in_")
        elif len(input_features) != len(self._names):
            raise ValueError("input_features should have length equal to the number of features")
        own = dict(zip(self._names, input_features, strict=True))
        names = self.model_.feature_names if self._is_sparse else self._outputs
        return np.array([own.get(name, name) for name in names], object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `job__<option>` and, for a pipeline, `job__<step>__<option>`."""
        params: dict[str, Any] = super().get_params(deep=False)
        if deep and isinstance(self.job, Transform | Pipeline):
            params |= {f"job__{name}": value for name, value in self.job}
            for key, step in _named_steps(self.job).items():
                params |= {f"job__{key}__{name}": value for name, value in step}
        return params

    def set_params(self, **params: Any) -> Self:
        """A job cannot change, so one with other options takes its place."""
        nested = {key[5:]: params.pop(key) for key in list(params) if key.startswith("job__")}
        super().set_params(**params)
        if nested:
            self.job = _with_options(self.job, nested)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _frame(self, data: Any, reset: bool) -> Frame:
        if library_of(data) not in set(FRAMES) - {"numpy"}:
            is_mixed = isinstance(data, list) and np.asarray(data).dtype.kind == "U"
            rows = np.array(data, object) if is_mixed else data  # Else numbers would become text.
            data = check_array(rows, dtype=None, ensure_all_finite=False)
        validate_data(self, data, reset=reset, skip_check_array=True)
        frame = frame_of(data)
        # scikit-learn compares only names that are text.
        numbers = frame.keys if frame.keyed and not isinstance(frame.keys[0], str) else None
        if reset:
            self._numbers = numbers
        elif numbers and self._numbers and numbers != self._numbers:
            raise InputError("X has other columns than in the fit, or has them in another order.")
        return frame

    def _fit(self, frame: Frame, y: Any, keeps_output: bool) -> InMemory:
        if not isinstance(self.job, Transform | Pipeline):
            raise InputError(f"Transformer takes a transform or a pipeline, not {self.job!r}.")
        steps = self.job.loaded(Storage().read_json).steps
        labelled = [step for step in steps if step.label_item]
        self._place_label(frame, labelled[0].label_item if labelled else None, y)
        if y is None and self._label_at is not None:
            if not labelled[0].comes_last:
                raise InputError("This job requires y to be passed, but the target y is None.")
            y = np.zeros(frame.data.shape[0], int)  # Dummy only passes it on.
        source = replace(open_frame(self._table(frame, y)), reader=MemoryReader())
        if self._label is not None:  # It is no feature, even of a step that takes all columns.
            label = replace(source.schema.field(self._label), row_label=True)
            source = replace(source, schema=source.schema.with_fields([label]))
        is_coded = y is not None and _labels(y).cast(pl.String).is_in(CODED_LABELS).all()
        steps = [_for_labels(step, is_coded) for step in steps]
        options = FitOptions(types=self.types or {}, missing=self.missing, seed=self.seed)
        job = Pipeline(config={"steps": steps})
        fitted = fit_source(job, source, options, Storage(), keeps_output)
        if self._label in (fitted.chain.unlabelled or fitted.chain).expected.needed:
            raise InputError(f"A step reads the label, {self._label}, which would leak into X.")
        schema, self.model_ = fitted.chain.output_schema, Model(fitted.chain)
        self._is_sparse = schema.indexed
        self._outputs = [name for name in schema.names if name != self._label]
        self._computed = [name for name in self._outputs if name in fitted.chain.computed]
        return fitted

    def _place_label(self, frame: Frame, item: str | None, y: Any) -> None:
        """Name the columns of X, and find where the label goes among them if X lacks it."""
        own, self._label, self._label_at = frame.schema(), item, None
        is_named, self._names = all(isinstance(key, str) for key in frame.keys), list(own.names)
        if item and item.isdigit():
            self._label_at = min(int(item), len(own.names))
            self._label = f"c{self._label_at}" + "#" * is_named
        elif item and is_named and (found := own.find(item.strip('"'))):
            self._label = found
            if y is not None and found != item.strip('"'):
                raise InputError(
                    f"X has a column {quoted(found)}, which differs from the label only in letter "
                    "case. Drop it if it is the label, or else rename it."
                )
        elif item:
            self._label, self._label_at = item.strip('"'), len(own.names)
        if not is_named:
            numbers = (at for at in range(len(own.names) + 1) if at != self._label_at)
            self._names = [f"c{at}" for at in numbers][: len(own.names)]

    def _table(self, frame: Frame, y: Any) -> pl.DataFrame:
        table = pl.DataFrame(
            {n: frame.column(at, keep_type=True) for at, n in enumerate(self._names)}
        )
        if self._label is None or (y is None and self._label_at is None):
            return table
        labels = pl.Series([None] * table.height) if y is None else _labels(y)
        if len(labels) != table.height:
            raise InputError(f"X has {table.height:,} rows, but y has {len(labels):,}.")
        if self._label_at is None:
            return table.with_columns(labels.alias(self._label))
        return table.insert_column(self._label_at, labels.alias(self._label))

    def _rebuilt(self, frame: Frame, computed: Mapping[str, pl.Series]) -> Any:
        """Columns that no step computes come straight from X."""
        places = {name: at for at, name in enumerate(self._names)}
        keys = dict(zip(self._names, frame.keys, strict=True))
        if not hasattr(self, "feature_names_in_") and isinstance(frame.keys[0], str):
            keys = dict(zip(self._outputs, self.get_feature_names_out(), strict=True))
        return frame.rebuilt(
            [(keys.get(n, n), computed[n] if n in computed else places[n]) for n in self._outputs]
        )


def _labels(y: Any) -> pl.Series:
    array = np.asarray(y)
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"y must be one column, not of shape {array.shape}.")
    return frame_of(array.reshape(-1, 1)).column(0, keep_type=True)


def _for_labels(step: Transform, is_coded: bool) -> Transform:
    """Without a positive_label that y has no use for: it is 0 and 1 already, or is left out."""
    positive = getattr(step, "positive_label", None)
    is_left_out = step.comes_last and getattr(step, "neg_sample_rate", 1) == 1
    if positive is not None and (is_left_out or (is_coded and positive not in CODED_LABELS)):
        return step.model_copy(update={"positive_label": None})
    return step


def _joined(batches: Sequence[Batch], name: str) -> pl.Series:
    return pl.concat([batch.typed(name) for batch in batches])


def _named_steps(job: Transform | Pipeline) -> dict[str, Transform]:
    """As `make_pipeline` names them: `scaler`, or `scaler-1` and `scaler-2`."""
    steps = job.steps if isinstance(job, Pipeline) else ()
    uses, seen, named = Counter(step.command() for step in steps), Counter[str](), {}
    for step in steps:
        seen[name := step.command()] += 1
        named[name if uses[name] == 1 else f"{name}-{seen[name]}"] = step
    return named


def _with_options(job: Any, options: Mapping[str, Any]) -> Any:
    own = {key: value for key, value in options.items() if "__" not in key}
    job = type(job)(**{name: getattr(job, name) for name in job.model_fields_set} | own)
    if len(own) == len(options):
        return job
    steps = _named_steps(job.loaded(Storage().read_json))
    by_step: dict[str, dict[str, Any]] = {}
    for key in options.keys() - own.keys():
        name, option = key.split("__", 1)
        if name not in steps:
            raise InputError(f"The job has no step {quoted(name)}. {suggest(name, steps)}")
        by_step.setdefault(name, {})[option] = options[key]
    steps |= {name: _with_options(steps[name], changed) for name, changed in by_step.items()}
    return Pipeline(config={"steps": list(steps.values())})
