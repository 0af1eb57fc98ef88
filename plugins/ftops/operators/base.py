"""What every ftops operator does: render its options, build a request, hand it on."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

from airflow.providers.common.compat.sdk import AirflowFailException, conf
from airflow.sdk import Asset, BaseOperator, XComArg
from airflow.sdk.definitions.xcom_arg import PlainXComArg

from ftops.errors import DriftError, InputChanged, InputError, quoted, suggest
from ftops.operators.connections import get_connection, storage_options
from ftops.operators.links import STORAGE_XCOM, ReportLink, run_label

if TYPE_CHECKING:
    from airflow.sdk import Context

    from ftops.jobs.request import Request

T = TypeVar("T")
Option: TypeAlias = T | str | XComArg | None
"""A value, a Jinja template or an XCom. None means the default."""
PathOption: TypeAlias = str | os.PathLike[str] | XComArg
ConfigOption: TypeAlias = PathOption | Mapping[str, Any]

UNSET: Any = type("Unset", (), {"__repr__": lambda _: "UNSET"})()
RESULT_KEYS = ("manifest", "report", "rows", "rejected", "rejectedRows", "skippedLines")


class TaskKilled(BaseException):
    """Unwinds the job, which stops Spark and deletes its staging area on the way out."""


class ResultArg(PlainXComArg):
    """An operator's `output`. Airflow's own would resolve a misspelt key to None."""

    def __getitem__(self, item: str) -> XComArg:
        check_key(self.operator, item)
        return super().__getitem__(item)


def check_key(operator: Any, key: str) -> None:
    """Refuse a key that an ftops task, mapped or not, never returns."""
    kind = getattr(operator, "operator_class", None)
    kind = kind if isinstance(kind, type) else type(operator)
    if issubclass(kind, FtopsOperator) and key != "return_value":
        keys = (*kind.result_keys, *RESULT_KEYS)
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
    short_form: ClassVar[Sequence[str]] = ()
    template_fields: Sequence[str] = (
        "input_path",
        "output_path",
        "spark_conn_id",
        "storage_conn_id",
    )
    template_fields_renderers: ClassVar[dict[str, str]] = {"config": "json", "spark_conf": "json"}
    operator_extra_links = (ReportLink(),)
    ui_color = "#dbe8ff"

    def __init__(
        self,
        *,
        input_path: PathOption,
        output_path: PathOption,
        spark_conn_id: Option[str] = None,
        storage_conn_id: Option[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "multiple_outputs": True})
        self._required: list[str] = []
        self._passed_as_none: list[str] = []
        self._result: dict[str, Any] = {}
        self._running = False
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
            as_text = isinstance(value, os.PathLike) or hasattr(value, "fs")
            setattr(self, name, None if value is UNSET else str(value) if as_text else value)

    def _is_meant_for_others(self, name: str, arguments: Mapping[str, Any]) -> bool:
        """A `columns` in default_args is not for the tasks that have a config, or bounds."""
        defaults = arguments["kwargs"].get("default_args") or {}
        is_long = any(arguments.get(key) not in (None, UNSET) for key in ("config", "bounds"))
        return is_long and name in defaults and arguments[name] == defaults[name]

    @property
    def output(self) -> ResultArg:
        return ResultArg(operator=self)

    def execute(self, context: Context) -> dict[str, Any]:
        from ftops.jobs.execute import execute
        from ftops.operators.spark import run_on_connection

        instance, self._running = context["ti"], True
        try:
            options = self._rendered(mapped=instance.map_index not in (None, -1))
            spark_conn_id = options.pop("spark_conn_id", None)
            if spark_conn_id:
                options.setdefault("engine", "spark")
            elif "spark_master" not in options:
                options.setdefault("engine", conf.get("ftops", "engine", fallback="local"))
                spark_conn_id = conf.get("ftops", "spark_conn_id", fallback=None)
            request = self._request(options, instance)
            on_connection = spark_conn_id and request.options.engine == "spark"
            result = (
                run_on_connection(request, spark_conn_id) if on_connection else execute(request)
            )
        except InputChanged:
            raise
        except InputError as error:
            if isinstance(error, DriftError):
                instance.xcom_push("report", error.report)
            raise AirflowFailException(str(error)) from None
        except TaskKilled:
            raise RuntimeError("The task was killed.") from None
        finally:
            self._running = False
        for outlet in self.outlets:
            if isinstance(outlet, Asset):
                context["outlet_events"][outlet].extra.update(result)
        self._result = result
        return result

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
                if name in required or name in ("input_path", "output_path"):
                    raise InputError(
                        f"{name} resolved to None. The task that should give it did not run, "
                        "or does not return that key."
                    )
                continue
            if isinstance(value, str) and value.startswith(("{", "[")):
                with suppress(ValueError, SyntaxError):
                    value = ast.literal_eval(value)
            options[name] = value
        return options

    def _request(self, options: dict[str, Any], instance: Any) -> Request:
        from ftops.artifacts.paths import Storage
        from ftops.jobs.catalogue import job_types
        from ftops.jobs.request import Request
        from ftops.options import RunOptions

        conn_id = options.pop("storage_conn_id", None)
        for name in self._artifacts:
            value = options.get(name, "")
            if not isinstance(value, str | int | float) and name != "config":
                raise InputError(f"{name} must be one path, not {quoted(value)}.")
            # This is how ObjectStoragePath spells its connection.
            if isinstance(value, str) and (
                named := re.fullmatch(r"(s3a?://)([\w.-]+)@(.*)", value)
            ):
                if conn_id not in (None, named[2]):
                    raise InputError("All paths of one task must use the same storage connection.")
                conn_id, options[name] = named[2], named[1] + named[3]
        storage = Storage()
        if conn_id:
            storage = Storage(storage_options(get_connection(conn_id, "storage_conn_id")))
            instance.xcom_push(STORAGE_XCOM, conn_id)
        job_type = job_types()[self.command]
        job = job_type(
            **{name: options.pop(name) for name in job_type.model_fields if name in options}
        )
        paths = str(options.pop("input_path")), str(options.pop("output_path"))
        shared = RunOptions(**{n: options[n] for n in RunOptions.model_fields if n in options})
        run = run_label(instance.dag_id, instance.run_id, instance.task_id, instance.map_index)
        return Request(job, *paths, shared, storage, run)

    def get_openlineage_facets_on_start(self) -> Any:
        from ftops.operators.openlineage import lineage

        paths = {name: getattr(self, name, None) for name in self._artifacts}
        return lineage(paths.pop("output_path"), list(paths.values()), self._result)

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        return self.get_openlineage_facets_on_start()
