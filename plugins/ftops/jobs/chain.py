"""A whole saved model: the steps of one transform, or of a pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from upath import UPath

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.model_file import MODEL_FILE, read_model, saved, write_model
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.output import published
from ftops.artifacts.paths import Folder
from ftops.engines.base import Engine
from ftops.formats.schema import Column, Schema
from ftops.transforms import transform_types
from ftops.transforms.base import Step


def model_folder(path: UPath) -> UPath:
    """Given a model's folder, its JSON file, or the output that holds it."""
    path = published(path.parent if path.name == MODEL_FILE else path)
    return path / "model" if (path / "model" / MODEL_FILE).exists() else path


@saved("model")
@dataclass(frozen=True)
class Chain:
    steps: tuple[Step, ...]
    fitted_on: Lineage | None = None
    """None where no step learned from the data."""

    @staticmethod
    def read(path: UPath) -> Chain:
        transform_types()  # Importing the transforms registers their models.
        chain: Chain = read_model(model_folder(path))
        return chain

    def write(self, folder: Folder, engine: Engine) -> None:
        numbers = count()

        def copy(names: NameList) -> NameList:
            writer = NameWriter(folder.path, folder.put, f"names-{next(numbers)}")
            files = engine.each("model", lambda n: names.write_chunk(n, writer), names.chunks())
            return NameList(tuple(files))

        write_model(self, folder, copy)

    @property
    def schema(self) -> Schema:
        return self.steps[0].schema

    @property
    def output_schema(self) -> Schema:
        return self.steps[-1].model.output_schema(self.steps[-1].schema)

    @property
    def needs(self) -> Sequence[Column]:
        return [column for step in self.steps for column in step.model.needs]

    def inverse(self) -> Chain:
        """Instances only turn back into names, so a chain that ends in Dummy undoes just that."""
        steps = self.steps[-1:] if self.output_schema.kind == "instances" else self.steps[::-1]
        undone = (Step(s.model.inverse(s.schema), s.model.output_schema(s.schema)) for s in steps)
        return Chain(tuple(undone))
