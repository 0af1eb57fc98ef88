"""A whole model: the steps of one transform, or of a pipeline."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.model_file import saved, write_model
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.paths import Folder
from ftops.columns.inference import Kind, Kinds
from ftops.columns.matching import Expected
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import TWICE, Shape, combined
from ftops.core.step import Step
from ftops.engines.base import Each
from ftops.errors import InputError
from ftops.monitoring.surveys import Profile


@saved("stage")
@dataclass(frozen=True)
class Stage:
    """A step, and what is known of the data that it was fitted on."""

    step: Step[Any]
    schema: Schema
    profile: Profile | None = None
    fitted_on: Lineage | None = None
    """None where the step learned nothing from data."""
    key: str = ""
    """Before an index: the `fit_keys` by which later runs find this fit."""
    row_sample: tuple[int, ...] = ()
    """Before an index, and if it is cross-fitted: by which later runs know its rows."""

    @cached_property
    def output_schema(self) -> Schema:
        shapes = self.step.shapes(self.schema, self.fitted_on is not None)
        twice = {
            column: combined([shape, (f"{self.step.title}{TWICE}",)])
            for column, shape in shapes.items()
            if self._is_repeated(column, shape)
        }
        return self.step.output_schema(self.schema).with_shapes({**shapes, **twice})

    def _is_repeated(self, column: Column, shape: Shape) -> bool:
        """Whether the column had this very fit already. To fill gaps again changes nothing."""
        if shape != self.schema.shape(column) or column not in self._overwritable:
            return False
        return any(fit.startswith(f"{self.step.title}:") for fit in shape)

    @cached_property
    def _overwritable(self) -> frozenset[Column]:
        reading = self.step.reading
        return frozenset(() if reading.keeps_cells else reading.columns)

    def skipping(self, unwanted: Set[Column]) -> Stage:
        step, profile = self.step.skipping(unwanted), self.profile
        if step is not self.step and profile and profile.numbers:
            watched = list(self.step.reading.watched_numbers)
            left = [watched.index(column) for column in step.reading.watched_numbers]
            profile = replace(profile, numbers=profile.numbers.of_columns(left))
        return replace(self, step=step, profile=profile)


@saved("chain")
@dataclass(frozen=True)
class Chain:
    stages: tuple[Stage, ...]
    text_kinds: tuple[tuple[str, tuple[Kind, ...]], ...] = ()
    """What the fit's typed output found in columns of text, so that `apply` types them alike."""

    @property
    def kinds(self) -> Kinds:
        return {name: frozenset(own) for name, own in self.text_kinds}

    def with_kinds(self, kinds: Kinds) -> Chain:
        return replace(self, text_kinds=tuple((n, tuple(sorted(own))) for n, own in kinds.items()))

    def write(self, folder: Folder, each: Each) -> None:
        numbers = count()

        def copy(names: NameList) -> NameList:
            writer = NameWriter(folder.path, folder.put, f"names-{next(numbers)}", shares=True)
            return names.copied(writer, partial(each, "model"))

        write_model(self, folder, copy)

    def with_shapes(self) -> Chain:
        """With each stage's shapes worked out from those before it, as 0.1.0 saved none."""
        stages = [self.stages[0]]
        for stage in self.stages[1:]:
            schema = replace(stage.schema, shapes=stages[-1].output_schema.shapes)
            stages.append(replace(stage, schema=schema))
        return replace(self, stages=tuple(stages))

    def indexes_after(self, before: tuple[str, ...]) -> tuple[str, ...]:
        """The `indexes` of its output's lineage, given those of its input's."""
        states: list[str | None] = [*before]
        for stage in (own for own in self.stages if own.step.is_index):
            states = [] if stage.output_schema.indexed else states
            states.append(stage.step.index_state)
        return () if None in states else tuple(map(str, states))

    @property
    def indexes_shaped_columns(self) -> bool:
        indexes = (own for own in self.with_shapes().stages if own.step.is_index)
        return any(own.schema.shape(c) for own in indexes for c in own.step.reading.columns)

    def export_folder(self, at: int) -> str:
        """Of two stages that export alike, the earlier gets a folder of its own."""
        later = {own.step.exports for own in self.stages[at + 1 :]} - {None}
        return f"step-{at + 1}" if self.stages[at].step.exports in later else ""

    @property
    def output_schema(self) -> Schema:
        return self.stages[-1].output_schema

    @cached_property
    def computed(self) -> frozenset[Column]:
        return frozenset(column for stage in self.stages for column in stage.step.outputs)

    @cached_property
    def replaced(self) -> frozenset[Column]:
        """The computed columns, less those in which only gaps are filled."""
        steps = (stage.step for stage in self.stages if not stage.step.reading.keeps_cells)
        return frozenset(column for step in steps for column in step.outputs)

    @cached_property
    def expected(self) -> Expected:
        schema, steps = self.stages[0].schema, [stage.step for stage in self.stages]
        read = dict.fromkeys(
            str(c) for step in steps for c in step.reading.columns if c in schema.positions
        )
        used = {*read, *(column for step in steps[:-1] for column in step.outputs)}
        ids = [step.row_id for step in steps if step.row_id and step.row_id not in used]
        carried = [name for step in steps for name in step.carried]
        aliases = {a: c for step in steps for a, c in step.aliases.items() if c in schema.positions}
        numbers = {str(c) for step in steps for c in step.reading.numeric if c in read}
        return Expected(schema, list(read), ids, carried, aliases, numbers)

    @cached_property
    def unlabelled(self) -> Chain | None:
        """The chain without the work that only makes a label, if it has any."""
        stages, labels, read = list[Stage](), set[Column](), set[Column]()
        for stage in reversed(self.stages):
            stages.insert(0, stage.skipping(labels - read))
            labels |= {stage.step.label} if stage.step.label else set()
            read.update(stages[0].step.reading.columns, stage.step.carried)
        shorter = replace(self, stages=tuple(stages))
        return shorter if len(shorter.expected.needed) < len(self.expected.needed) else None

    def suiting(self, given: Schema, keyed: bool = False) -> Chain:
        """This chain or, for data that lacks what its label is made from, the one without that."""
        try:
            self.expected.match(given, keyed)
        except InputError:
            unlabelled = self.unlabelled
            skipped = self.computed - unlabelled.computed if unlabelled else ()
            if unlabelled and not any(given.find(str(column)) for column in skipped):
                return unlabelled
        return self

    @property
    def wasted(self) -> list[tuple[int, list[Column]]]:
        """By the number of a stage, the columns that it computes and a later one throws away."""
        unread: dict[Column, int] = {}
        wasted: dict[int, list[Column]] = {}
        for number, stage in enumerate(self.stages):
            step, after = stage.step, stage.output_schema
            for column in (*step.reading.columns, step.label or "", *step.carried):
                unread.pop(column, None)
            kept = set(unread) if after.sparse else set(after.names)
            for column in [c for c in unread if c not in kept or c in step.outputs]:
                wasted.setdefault(unread.pop(column), []).append(column)
            unread |= dict.fromkeys(step.outputs, number)
        return sorted(wasted.items())

    def inverse(self) -> Chain:
        undone = []
        for stage in reversed(self.stages):
            if step := stage.step.inverse(stage.schema):
                undone.append(Stage(step, stage.output_schema))
                if undone[-1].output_schema.indexed:
                    break  # Features turn back into names, not into columns.
        if not undone:
            raise InputError(f"{self.stages[-1].step.title} has no inverse: its work stays.")
        return Chain(tuple(undone))
