"""The `ftops` command."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any, cast

import click

from ftops.cli.jobs import job_command
from ftops.errors import InputError
from ftops.jobs.catalogue import COMPACTION, job_type, job_types
from ftops.process import own_the_process
from ftops.version import __version__

IN_MODULES = ("suggest", "index")
CLOUD_CLIENTS = ("botocore", "azure", "gcsfs", "aiohttp")


class Commands(click.Group):
    """Jobs first, and errors as one message with no traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*job_types(), *IN_MODULES, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Only the one that is run is imported."""
        if cmd_name in IN_MODULES:
            return cast(click.Command, getattr(import_module(f"ftops.cli.{cmd_name}"), cmd_name))
        job = job_type(cmd_name) if cmd_name != COMPACTION else None
        return job_command(job) if job else self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except Exception as error:
            # Each cloud's client reports a connection that failed by an error of its own.
            passing = isinstance(error, OSError) or type(error).__module__.startswith(CLOUD_CLIENTS)
            if not passing and not isinstance(error, InputError):
                raise
            click.echo(f"Error: {error}", err=True)
            ctx.exit(1 if passing else 2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ftops")
def main() -> None:
    """Feature transforms for training data, on one machine or on Spark.

    A job prints its result as JSON, and exits with 2 on bad input or options.

    \b
      ftops scaler train.csv out/train --config scaler.json
      ftops apply test.csv out/test --model out/train/model
    """
    own_the_process()


@main.command()
@click.argument("path")
def inspect(path: str) -> None:
    """Show the report on an output, a model or an index store."""
    from rich.console import Console

    from ftops.artifacts.paths import Storage
    from ftops.jobs import inspection
    from ftops.reports.terminal import print_report

    print_report(inspection.inspect(path, Storage()), Console())


@main.command()
@click.option("--folder", default="ftops-demo", show_default=True, help="Where to put everything.")
@click.option("--engine", type=click.Choice(["local", "spark"]), default="local", show_default=True)
@click.option("--ui", is_flag=True, help="Start Airflow's UI on loopback instead, until Ctrl-C.")
@click.option("--port", default=8080, show_default=True, help="The port of the UI.")
def demo(folder: str, engine: str, ui: bool, port: int) -> None:
    """Run the example DAGs through Airflow, on sample data."""
    from ftops.demo.run import run_demo, serve_demo

    if ui:
        serve_demo(folder, engine, port)
    elif not run_demo(folder, engine):
        sys.exit(1)
