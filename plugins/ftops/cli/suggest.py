"""`ftops suggest`."""

from __future__ import annotations

import json
from typing import Any

import click

from ftops.artifacts.paths import Storage
from ftops.cli.jobs import flag, given_options
from ftops.jobs.suggesting import READING_OPTIONS, Suggest, suggestion
from ftops.options import RunOptions

FIELDS = Suggest.model_fields | {name: RunOptions.model_fields[name] for name in READING_OPTIONS}


@click.command(params=[flag(*item) for item in FIELDS.items()], help=Suggest.__doc__)
@click.argument("paths", nargs=-1, required=True, metavar="INPUT...")
def suggest(paths: tuple[str, ...], **flags: Any) -> None:
    given = given_options(flags)
    wish = Suggest(**{name: given.pop(name) for name in Suggest.model_fields if name in given})
    found = suggestion(wish, paths, given, Storage())
    click.echo("\n".join(map(printable, found.reasons)), err=True)
    steps = ",\n".join(f"  {json.dumps(own, ensure_ascii=False)}" for own in found.config["steps"])
    click.echo(f'{{"steps": [\n{steps}\n]}}')


def printable(line: str) -> str:
    return "".join(own if own.isprintable() else "\ufffd" for own in line)
