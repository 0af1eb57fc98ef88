"""What every ftops operator does: render its options, build a request, hand it on."""

from __future__ import annotations

import ast
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import Asset, BaseOperator, XComArg, conf
from airflow.sdk.definitions.xcom_arg import PlainXComArg
from airflow.sdk.exceptions import AirflowFailException
from jinja2.nativetypes import NativeEnvironment

from ftops.errors import DriftError, InputChanged, InputError, quoted, suggest
from ftops.operators.links import run_label
from ftops.operators.rendering import (
    each_leaf,
    paths_as_text,
    rendered_with_types,
    without_connections,
)

if TYPE_CHECKING:
    from airflow.sdk import Context

    from ftops.jobs.request import Request
    from ftops.operators.reporting import TaskReport

type Option[T] = T | str | XComArg | None
"""A value, a Jinja template or an XCom. None means the default."""
type PathOption = str | os.PathLike[str] | XComArg
type ConfigOption = PathOption | Mapping[str, Any]

UNSET: Any = type("Unset", (), {"__repr__": lambda _: "UNSET"})()
RESULT_KEYS = (
    "manifest",
    "report",
    "rows",
    "rejected",
    "rejectedRows",
    "skippedLines",
    "snapshots",
)


class TaskKilled(BaseException):
    """Unwinds the job, which stops Spark and deletes its staging area on the way out."""


class ResultArg(PlainXComArg):
    """An operator's `output`. Airflow's own would resolve a misspelt key to None."""

    def __getitem__(self, item: str) -> XComArg:
        check_key(self.operator, item)
        return super().__getitem__(item)


def _kind(operator: Any) -> Any:
    """The class of a task, mapped or not."""
    kind = getattr(operator, "operator_class", None)
    return kind if isinstance(kind, type) else type(operator)


def is_ftops_task(operator: Any) -> bool:
    return issubclass(_kind(operator), FtopsOperator)


def check_key(operator: Any, key: str) -> None:
    """Refuse a key that an ftops task never returns."""
    if is_ftops_task(operator) and key != "return_value":
        kind = _kind(operator)
        keys = (*kind.result_keys, *RESULT_KEYS * kind.reads_rows)
        if key not in keys:
            task = quoted(operator.task_id)
            raise KeyError(
                f"The task {task} has no result {quoted(key)}. {suggest(str(key), keys)}"
            )


class FtopsOperator(BaseOperator):
    """Runs one job. Every path and option is templated, and each result key becomes an XCom."""

    command: ClassVar[str]
    result_keys: ClassVar[Sequence[str]]
    path_options: ClassVar[Sequence[str]] = ()
    reads_rows: ClassVar[bool] = False
    """Whether it has an engine and a report."""
    short_form: ClassVar[Sequence[str]] = ()
    template_fields: Sequence[str] = (
        "input_path",
        "output_path",
        "spark_conn_id",
        "storage_conn_id",
        "sql",
        "sql_parameters",
        "sql_conn_id",
    )
    template_ext: Sequence[str] = (".sql",)
    template_fields_renderers: ClassVar[dict[str, str]] = {
        "config": "json",
        "spark_conf": "json",
        "sql": "sql",
    }
    sql: Any
    sql_parameters: Any
    sql_conn_id: Any
    ui_color = "#dbe8ff"

    def __init__(
        self,
        *,
        input_path: PathOption | Sequence[PathOption] = UNSET,
        output_path: PathOption,
        sql: Option[str] = None,
        sql_parameters: Option[Mapping[str, Any] | Sequence[Any]] = None,
        sql_conn_id: Option[str] = None,
        spark_conn_id: Option[str] = None,
        storage_conn_id: Option[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "multiple_outputs": True})
        self._required: list[str] = []
        self._passed_as_none: list[str] = []
        self._result: dict[str, Any] = {}
        self._running = False
        if input_path is UNSET and sql is None:
            raise TypeError(f"The task {quoted(self.task_id)} needs an input_path, or sql.")
        self.take(locals())

    @property
    def _artifacts(self) -> tuple[str, ...]:
        """The options that name a file or a folder."""
        return ("input_path", "output_path", "config", *self.path_options)

    def take(self, arguments: Mapping[str, Any]) -> None:
        """Keep options as template fields, and check what can be checked before they render."""
        for name, value in arguments.items():
            if name not in self.template_fields:
                continue
            if name in self.short_form and self._is_meant_for_others(name, arguments):
                value = None
            if isinstance(value, PlainXComArg):
                check_key(value.operator, value.key)
            if name in self._artifacts and value is None:
                self._passed_as_none.append(name)
            elif value is not UNSET and (name in self._artifacts or isinstance(value, XComArg)):
                self._required.append(name)
            if name == "config" and isinstance(value, Mapping):
                from ftops.jobs.catalogue import check_config_keys

                check_config_keys(self.command, value)
            setattr(self, name, None if value is UNSET else paths_as_text(value))

    def _is_meant_for_others(self, name: str, arguments: Mapping[str, Any]) -> bool:
        """A `columns` in default_args is not for the tasks that have a config, or bounds."""
        defaults = arguments["kwargs"].get("default_args") or {}
        is_long = any(arguments.get(key) not in (None, UNSET) for key in ("config", "bounds"))
        return is_long and name in defaults and arguments[name] == defaults[name]

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        try:
            super().render_template_fields(context, jinja_env)
        except Exception as error:
            from ftops.operators.reporting import TaskReport

            with suppress(Exception):  # The first error is the one to raise.
                TaskReport(type(self).__name__, context["ti"]).leave(error)
            raise

    def render_template(
        self, content: Any, context: Context, jinja_env: Any = None, seen_oids: Any = None
    ) -> Any:
        if id(content) in (seen_oids or ()):  # What a task is mapped over is data.
            return content
        env = jinja_env or self.get_template_env()
        if content is self.sql_parameters and not isinstance(content, str):
            # A number that is bound as text may compare otherwise.
            return each_leaf(content, partial(self._typed, context, env, seen_oids))
        if isinstance(env, NativeEnvironment) and isinstance(content, str):
            return self._typed(context, env, seen_oids, content)
        return super().render_template(content, context, env, seen_oids)

    def _typed(self, context: Context, env: Any, seen_oids: Any, content: Any) -> Any:
        if isinstance(content, str) and not content.endswith(tuple(self.template_ext)):
            return rendered_with_types(content, env, context)
        return super().render_template(content, context, env, seen_oids)

    @property
    def output(self) -> ResultArg:
        return ResultArg(operator=self)

    def execute(self, context: Context) -> dict[str, Any]:
        from ftops.operators.reporting import TaskReport

        instance, self._running = context["ti"], True
        report = TaskReport(type(self).__name__, instance)
        try:
            result = self._run(context, report)
        except BaseException as error:
            self._running = False
            with suppress(Exception):  # The first error is the one to raise.
                report.leave(error)
            if isinstance(error, DriftError):
                instance.xcom_push("report", error.report)
            if isinstance(error, InputError) and not isinstance(error, InputChanged):
                raise AirflowFailException(str(error)) from None
            if isinstance(error, TaskKilled):
                raise RuntimeError("The task was killed.") from None
            raise
        self._running = False
        report.leave()
        for outlet in self.outlets:
            if isinstance(outlet, Asset):
                context["outlet_events"][outlet].extra.update(result)
        self._result = result
        return result

    def _run(self, context: Context, report: TaskReport) -> dict[str, Any]:
        from ftops.jobs.execute import execute
        from ftops.operators.spark import run_on_connection

        instance = context["ti"]
        options = self._rendered(mapped=instance.map_index not in (None, -1))
        spark_conn_id = options.pop("spark_conn_id", None)
        if spark_conn_id:
            options.setdefault("engine", "spark")
        elif "spark_master" not in options:
            options.setdefault("engine", conf.get("ftops", "engine", fallback="local"))
            spark_conn_id = conf.get("ftops", "spark_conn_id", fallback=None)
        request = self._request(options, instance)
        if logical_date := context.get("logical_date"):
            request = replace(
                request, job=request.job.dated(logical_date.astimezone(UTC).isoformat())
            )
        report.begin(request)
        if self.reads_rows and request.options.engine == "spark" and spark_conn_id:
            return run_on_connection(request, spark_conn_id, context, report.keep)
        return execute(request, keep=report.keep)

    def on_kill(self) -> None:
        # Airflow calls this from its SIGTERM handler, on top of whatever the job is doing, and
        # also after a timeout has already unwound the job.
        if self._running:
            self._running = False
            raise TaskKilled

    def _rendered(self, mapped: bool) -> dict[str, Any]:
        """The options that have a value. Jinja turns None into "None", and a dict into its repr."""
        required = self._required + self._passed_as_none * mapped
        options = {}
        for name in self.template_fields:
            value = getattr(self, name)
            if value is None or (isinstance(value, str) and value in ("", "None")):
                if name in required or name in (
                    ("output_path",) if self.sql else ("input_path", "output_path")
                ):
                    raise InputError(
                        f"{name} resolved to None. The task that should give it did not run, "
                        "or does not return that key."
                    )
                continue
            if isinstance(value, str) and value.startswith(("{", "[")) and name != "sql":
                with suppress(ValueError, SyntaxError):
                    value = ast.literal_eval(value)
            options[name] = paths_as_text(value)
        return options

    def _request(self, options: dict[str, Any], instance: Any) -> Request:
        from ftops.artifacts.paths import Storage
        from ftops.jobs.catalogue import job_type
        from ftops.jobs.request import Request
        from ftops.operators.connections import get_connection, storage_of
        from ftops.operators.query import query
        from ftops.operators.upstream import upstream_writers
        from ftops.options import RunOptions

        conn_ids = {options.pop("storage_conn_id", None)} - {None}
        for name in options.keys() & self._artifacts:
            value = options[name] = without_connections(options[name], conn_ids)
            several = name == "input_path" and isinstance(value, list | tuple)
            for path in value if several else [value] * (name != "config"):
                if not isinstance(path, str | int | float):
                    raise InputError(f"{name} must be a path, not {quoted(path)}.")
            options[name] = value if several or name == "config" else str(value)
        if len(conn_ids) > 1:
            raise InputError("All paths of one task must use the same storage connection.")
        storage = Storage()
        for conn_id in conn_ids:
            storage = storage_of(get_connection(conn_id, "storage_conn_id"))
        kind = job_type(self.command)
        job = kind(**{name: options.pop(name) for name in kind.model_fields if name in options})
        given = options.get("input_path")
        if "sql" in options:
            if given is not None:
                raise InputError("Give either input_path or sql, not both.")
            given = query(options["sql"], options.get("sql_parameters"), options.get("sql_conn_id"))
        shared = RunOptions(**{n: options[n] for n in RunOptions.model_fields if n in options})
        run = run_label(instance.dag_id, instance.run_id, instance.task_id, instance.map_index)
        dag_run = f"{instance.dag_id}/{instance.run_id}"
        request = Request(job, given, options["output_path"], shared, storage, run, dag_run)
        return replace(request, writers=upstream_writers(request, self, instance))

    def get_openlineage_facets_on_start(self) -> Any:
        from ftops.operators.openlineage import lineage, with_query
        from ftops.operators.query import sql_hook

        paths = {name: paths_as_text(getattr(self, name, None)) for name in self._artifacts}
        found = lineage(paths.pop("output_path"), list(paths.values()), self._result)
        sql, conn_id = self.sql, self.sql_conn_id
        return with_query(found, sql, sql_hook(conn_id)) if sql and conn_id else found

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        return self.get_openlineage_facets_on_start()
