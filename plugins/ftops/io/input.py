"""An input that has been found: whatever a job reads, fixed at one state."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from upath import UPath

from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.io.source import Expectation, Source
from ftops.options import RunOptions


@dataclass(frozen=True)
class Record:
    """What the manifest and the report say of an input."""

    files: dict[str, int] = field(default_factory=dict)
    """With their sizes."""
    sources: list[dict[str, Any]] = field(default_factory=list)
    """Tables and queries."""
    remarks: list[str] = field(default_factory=list)

    def __add__(self, other: Record) -> Record:
        return Record(
            self.files | other.files, self.sources + other.sources, self.remarks + other.remarks
        )


class Input(ABC):
    @abstractmethod
    def open(self, options: RunOptions, expect: Expectation, context: Context) -> Source:
        """It gives the same rows however often it is opened."""

    def source(self, options: RunOptions, expect: Expectation, context: Context) -> Source:
        """Opened, and with what the options declare of its columns."""
        source = self.open(options, expect, context)
        if options.names and source.style.format != "dense":
            kind = (
                "has its own" if source.style.format == "parquet" else f"is {source.style.format}"
            )
            raise InputError(f"names is for delimited text, and the input {kind}.")
        return source.declaring(options)

    def record(self) -> Record:
        """Complete once the input has been opened."""
        return Record()

    def places(self, target: UPath) -> Sequence[UPath]:
        """Paths that overlap a job's output if, and only if, this input does."""
        return ()

    def check_unchanged(self) -> None:
        return
