"""A whole model: the steps of one transform, or of a pipeline."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.model_file import saved, write_model
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.paths import Folder
from ftops.columns.inference import Kind, Kinds
from ftops.columns.matching import Expected
from ftops.columns.schema import Column, Schema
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

    @cached_property
    def output_schema(self) -> Schema:
        return self.step.output_schema(self.schema)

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
            writer = NameWriter(folder.path, folder.put, f"names-{next(numbers)}")
            return NameList(
                tuple(each("model", lambda n: names.write_chunk(n, writer), names.chunks()))
            )

        write_model(self, folder, copy)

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
