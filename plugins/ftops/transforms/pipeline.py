"""Pipeline: several transforms as one job and one model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from pydantic import Field, SerializationInfo, SerializeAsAny, field_serializer, field_validator

from ftops.core.step import Transform
from ftops.errors import InputError, quoted, suggest
from ftops.option_types import ConfigSource, Moment
from ftops.options import Config, Job, Mistake
from ftops.transforms import transform_type, transform_types


class PipelineConfig(Config):
    """Steps such as {"scaler": {"config": …}}. A step's columns are those of its own input."""

    steps: list[SerializeAsAny[Transform]] = Field(min_length=1)

    @field_validator("steps", mode="before", json_schema_input_type=list[dict[str, dict[str, Any]]])
    @classmethod
    def _build(cls, steps: Any) -> Any:
        if not isinstance(steps, list | tuple):
            return steps
        built, errors = [], []
        for number, step in enumerate(steps, 1):
            try:
                built.append(_step(number, step))
            except Mistake:
                raise
            except ValueError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        for step in built[:-1]:
            if step.comes_last:
                raise ValueError(f"{step.command()} must be the last step")
        return built

    @field_serializer("steps")
    def _named(self, steps: list[Transform], how: SerializationInfo) -> list[dict[str, Any]]:
        short = how.exclude_defaults
        return [{step.command(): step.model_dump(exclude_defaults=short)} for step in steps]


def _step(number: int, step: Any) -> Transform:
    if isinstance(step, Transform):
        return step
    if not isinstance(step, Mapping) or len(step) != 1:
        raise ValueError(
            f'step {number} must be one name and its options, as {{"pca": {{"k": 3}}}}'
        )
    [(name, options)] = step.items()
    if (kind := transform_type(str(name).lower())) is None:
        raise Mistake(f"unknown step {quoted(name)}. {suggest(str(name), transform_types())}")
    if not isinstance(options, Mapping):
        raise ValueError(f"the options of step {number} must be an object")
    try:
        return kind(**options)
    except InputError as error:
        raise type(error)(f"step {number}, {error}") from None


class Pipeline(Job):
    """Fit several transforms in order, reading the input once and writing nothing between them."""

    config: PipelineConfig | ConfigSource = Field(description="A JSON file, or its content.")
    as_of: Moment | None = Field(
        default=None, description="The `as_of` of each step that has an index store."
    )

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        keys = (key for transform in transform_types().values() for key in transform.result_keys())
        return tuple(dict.fromkeys(keys))

    @property
    def steps(self) -> Sequence[Transform]:
        return self.config.steps if isinstance(self.config, PipelineConfig) else ()

    def header_names(self) -> list[str]:
        return self.steps[0].header_names()

    def column_items(self) -> list[str | None]:
        return [item for step in self.steps for item in step.column_items()]

    def loaded(self, read_json: Callable[[str], Any]) -> Self:
        steps = [step.loaded(read_json) for step in super().loaded(read_json).steps]
        steps = [step.dated(self.as_of) for step in steps] if self.as_of else steps
        return self.model_copy(update={"config": PipelineConfig(steps=steps)})

    def dated(self, as_of: Moment) -> Self:
        return self.model_copy(update={"as_of": self.as_of or as_of})

    def paths(self, read_json: Callable[[str], Any]) -> dict[str, str]:
        steps = enumerate(super().loaded(read_json).steps, 1)
        inner = {f"{k} of step {n}": v for n, s in steps for k, v in s.paths(read_json).items()}
        return super().paths(read_json) | inner
