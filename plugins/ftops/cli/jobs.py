"""A command for each job, with flags that follow from its options."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

import click
from pydantic.fields import FieldInfo

from ftops.engines.progress import Listener
from ftops.errors import InputError
from ftops.options import Job, RunOptions, choices

METAVARS = {int: "N", float: "X"}
REPEATABLE = {
    "crosses": "COLUMNS",
    "spark_conf": "KEY=VALUE",
    "types": "COLUMNS=TYPE",
    "missing": "[COLUMNS=]TEXTS",
}


def flag(name: str, field: FieldInfo) -> click.Option:
    word, text = f"--{name.replace('_', '-')}", field.description or ""
    types = {field.annotation, *get_args(field.annotation)}
    if not field.is_required() and field.default not in (None, {}):
        text += f"  [default: {str(field.default).lower()}]"
    if name in REPEATABLE:
        text += " Repeatable, or JSON."
        return click.Option([word], multiple=True, metavar=REPEATABLE[name], help=text)
    if bool in types:
        return click.Option([f"{word}/--no-{word[2:]}"], default=None, help=text)
    metavar = next((short for kind, short in METAVARS.items() if kind in types), "TEXT")
    if words := choices(field.annotation):
        metavar = f"[{'|'.join(words)}]"
    required = field.is_required() and name != "model"
    return click.Option([word], metavar=metavar, help=text, required=required)


def _gathered(name: str, words: tuple[str, ...]) -> Any:
    """The value of a repeatable flag."""
    if words[0].lstrip().startswith(("{", "[")) and len(words) == 1:
        return words[0]
    if name == "crosses":
        return words
    if all("=" in word for word in words):
        return dict(word.split("=", 1) for word in words)
    if name != "missing" or any("=" in word for word in words):
        raise InputError(f"--{name.replace('_', '-')} takes {REPEATABLE[name]}.")
    return ",".join(words)


def given_options(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    return given | {name: _gathered(name, given[name]) for name in REPEATABLE if name in given}


class JobCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, shared in ("Options", False), ("Options of every job", True):
            own = (p for p in self.get_params(ctx) if (p.name in RunOptions.model_fields) == shared)
            with formatter.section(title):
                formatter.write_dl([record for p in own if (record := p.get_help_record(ctx))])


def job_command(job_type: type[Job]) -> click.Command:
    def run(paths: tuple[str, ...], **flags: Any) -> None:
        from ftops.jobs.execute import execute
        from ftops.jobs.request import Request

        given = given_options(flags)
        if len(paths) >= 3 and "model" in job_type.model_fields and "model" not in given:
            given["model"], paths = paths[0], paths[1:]
        if len(paths) < 2:
            raise click.UsageError("Give an INPUT and an OUTPUT.")
        inputs = paths[0] if len(paths) == 2 else paths[:-1]
        job = job_type(**{name: given.pop(name) for name in job_type.model_fields if name in given})
        options = RunOptions(**given)
        with _progress_bar() as listener:
            result = execute(Request(job, inputs, paths[-1], options), listener)
        click.echo(json.dumps(result, indent=2, ensure_ascii=False))

    fields = {**job_type.model_fields, **RunOptions.model_fields}
    model = "[MODEL] " * ("model" in fields)
    paths = click.Argument(["paths"], nargs=-1, metavar=f"{model}INPUT... OUTPUT")
    return JobCommand(
        job_type.command(),
        callback=run,
        params=[paths, *(flag(name, field) for name, field in fields.items())],
        help=f"{job_type.__doc__}\n\nINPUT is a file, folder, glob or table. OUTPUT is a folder.",
    )


@contextmanager
def _progress_bar() -> Iterator[Listener | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
