"""The mathematics, one module each: options, fit and model."""

import pkgutil
from functools import cache
from importlib import import_module

from upath import UPath

from ftops.artifacts.manifest import owner
from ftops.artifacts.model_file import MODEL_FILE, read_model
from ftops.artifacts.output import published
from ftops.artifacts.paths import exists, is_dir
from ftops.core.chain import Chain
from ftops.core.step import Transform


@cache
def transform_types() -> dict[str, type[Transform]]:
    """Every transform by its command: the class that has its module's name."""
    types = {}
    for module in pkgutil.iter_modules(__path__):
        for name, member in vars(import_module(f"{__name__}.{module.name}")).items():
            is_namesake = name.lower() == module.name.replace("_", "")
            if is_namesake and Transform in getattr(member, "__mro__", ()):
                types[member.command()] = member
    return types


def model_folder(path: UPath) -> UPath:
    """Given a model's folder, its JSON file, or the output that holds it."""
    path = published(path.parent if path.name == MODEL_FILE else path)
    return path / "model" if exists(path / "model" / MODEL_FILE) else path


def read_chain(path: UPath) -> Chain:
    transform_types()  # Importing the transforms registers their steps.
    chain: Chain = read_model(model_folder(path))
    return chain


def chain_beside(path: UPath) -> Chain | None:
    """The model of the job that wrote a folder or file such as `bounds`, if still in its output."""
    folder = path if is_dir(path) else path.parent
    model = folder.parent / "model"
    return read_chain(model) if owner(folder) and exists(model / MODEL_FILE) else None
