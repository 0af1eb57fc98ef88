"""`ftops index`: the commands for an index store."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from ftops.artifacts.index_store import IndexStore, Version, split_pin
from ftops.artifacts.paths import Storage
from ftops.cli.jobs import flag
from ftops.engines.base import each_here
from ftops.jobs.compacting import CompactIndex
from ftops.libs import pl
from ftops.transforms.categories.index_text import index_lines, write_entries
from ftops.transforms.categories.meanings import gives_ids
from ftops.transforms.categories.numbering import Numbering


def _open(location: str) -> tuple[IndexStore, Version]:
    path, pin = split_pin(location)
    store = IndexStore(Storage().path(path))
    return store, store.open(pin)


def _lines(location: str) -> Iterator[pl.DataFrame]:
    store, version = _open(location)
    names, features = store.names(version), sorted(version.config)
    numbering = Numbering.of(names, features, each_here) if gives_ids(version.config) else None
    return (index_lines(names, chunk, numbering) for chunk in names.chunks())


@click.group()
def index() -> None:
    """Look into an index store, or compact it. STORE@7 means version 7."""


@index.command()
@click.argument("store")
def log(store: str) -> None:
    """List the versions, newest first."""
    opened, newest = _open(store)
    click.echo(f"{'version':>7}  {'features':>11}  {'added':>11}  {'created':25}  run")
    for one in map(opened.version, range(newest.number, 0, -1)):
        click.echo(f"{one.number:>7}  {one.size:>11}  {one.added:>11}  {one.created}  {one.run}")


@index.command()
@click.argument("store")
@click.argument("features", nargs=-1, required=True)
def lookup(store: str, features: tuple[str, ...]) -> None:
    """Print name:index for each feature name or index. Exits with 1 if one is not there."""
    found: dict[str, list[str]] = {}
    for lines in _lines(store):
        wanted = pl.col("name").is_in(features) | pl.col("index").cast(pl.String).is_in(features)
        for name, number in lines.filter(wanted).iter_rows():
            for key in name, str(number):
                found.setdefault(key, []).append(f"{name}:{number}")
    for feature in features:
        click.echo(
            "\n".join(found.get(feature, [f"{feature} is not in the index"])),
            err=feature not in found,
        )
    if not all(feature in found for feature in features):
        sys.exit(1)


@index.command()
@click.argument("store")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
def export(store: str, file: str) -> None:
    """Write the index as `featureIndexs` lines, to FILE or to standard output."""
    chunks = _lines(store)
    with click.open_file(file, "wb", atomic=file != "-") as out:
        for lines in chunks:
            write_entries(lines, out)


@index.command(params=[flag(*item) for item in CompactIndex.model_fields.items()])
@click.argument("store")
@click.argument("new_store")
def compact(store: str, new_store: str, **flags: Any) -> None:
    """Write NEW_STORE without the features that no recent run has used."""
    from ftops.api import run

    click.echo(
        json.dumps(run(CompactIndex(**flags), store, new_store), indent=2, ensure_ascii=False)
    )
