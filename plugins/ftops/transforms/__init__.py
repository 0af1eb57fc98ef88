"""The mathematics, one module each: options, fit and model."""

import pkgutil
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import cast

from upath import UPath

from ftops.artifacts.manifest import check_whole, owner
from ftops.artifacts.model_file import MODEL_FILE, read_model
from ftops.artifacts.output import published
from ftops.artifacts.paths import exists, is_dir
from ftops.core.chain import Chain
from ftops.core.step import Transform


@cache
def _commands() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def transform_type(command: str) -> type[Transform] | None:
    """The class that has its module's name. No other is imported, so a job starts sooner."""
    module = f"{__name__}.{command.replace('-', '_')}"
    members = vars(import_module(module)) if command in _commands() else {}
    for name, member in members.items():
        if name.lower() == command.replace("-", "") and Transform in getattr(member, "__mro__", ()):
            return cast("type[Transform]", member)
    return None


@cache
def transform_types() -> dict[str, type[Transform]]:
    """Every transform, by its command."""
    return {command: found for command in _commands() if (found := transform_type(command))}


def model_folder(path: UPath) -> UPath:
    """Given a model's folder, its JSON file, or the output that holds it."""
    path = published(path.parent if path.name == MODEL_FILE else path)
    return path / "model" if exists(path / "model" / MODEL_FILE) else path


def read_chain(path: UPath) -> Chain:
    transform_types()  # Importing the transforms registers their steps.
    chain: Chain = read_model(model_folder(path))
    return chain


def with_exports(chain: Chain, model: UPath) -> Chain:
    """The chain, with each step told of what it exported, if the model is still in its output."""
    if not any(stage.step.lookup and stage.step.lookup.is_sealed for stage in chain.stages):
        return chain
    found, stages = owner(model), list(chain.stages)
    if not found or found[1] != "model":
        return chain
    check_whole(model, *found)
    for at, stage in enumerate(stages):
        if name := stage.step.exports:
            folder = f"{chain.export_folder(at)}/{name}".lstrip("/")
            sizes = {own.removeprefix(f"{folder}/"): size for own, size in found[0].files.items()}
            stages[at] = replace(stage, step=stage.step.beside(model.parent / folder, sizes))
    return replace(chain, stages=tuple(stages))


def chain_beside(path: UPath) -> Chain | None:
    """The model of the job that wrote a folder or file such as `bounds`, if still in its output."""
    folder = path if is_dir(path) else path.parent
    model = folder.parent / "model"
    return (
        with_exports(read_chain(model), model)
        if owner(folder) and exists(model / MODEL_FILE)
        else None
    )
