"""Running a request through an Airflow Spark connection."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ftops.engines.spark import require_pyspark
from ftops.engines.spark.shipping import package_zip
from ftops.errors import InputError
from ftops.jobs import submitted
from ftops.jobs.execute import execute
from ftops.jobs.request import Request
from ftops.operators.connections import get_connection

SECRET_SETTING = re.compile(r"secret|password|token|credential|key(?!s|tab)", re.IGNORECASE)


def run_on_connection(request: Request, conn_id: str) -> dict[str, Any]:
    require_pyspark()
    connection = get_connection(conn_id, "spark_conn_id")
    if connection.conn_type == "spark_connect":
        from airflow.providers.apache.spark.hooks.spark_connect import SparkConnectHook

        url = SparkConnectHook(conn_id).get_connection_url()
        return execute(_with_options(request, spark_master=url))
    if connection.conn_type not in ("spark", "yarn", "k8s", "mesos"):
        raise InputError(
            f"The connection {conn_id} has the type {connection.conn_type}. "
            "spark_conn_id needs one of type spark or spark_connect."
        )
    return _submit(request, connection)


def _with_options(request: Request, **changes: Any) -> Request:
    return replace(request, options=request.options.model_copy(update=changes))


def _submit(request: Request, connection: Any) -> dict[str, Any]:
    from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook

    from ftops.engines.spark.session import require_java

    require_java()
    host, conf = connection.host or "", request.options.spark_conf
    mode = connection.extra_dejson.get("deploy-mode") or conf.get("spark.submit.deployMode")
    cluster = mode == "cluster"
    if cluster and not re.search("yarn|k8s", f"{connection.conn_type} {host}"):
        raise InputError(
            "Only YARN and Kubernetes run Python in cluster deploy mode. "
            f"Set the deploy mode of the connection {connection.conn_id} to client."
        )
    # The hook puts settings on the command line, so secret ones go to the driver by file.
    secret = {key: value for key, value in conf.items() if SECRET_SETTING.search(key)}
    public = {key: value for key, value in conf.items() if key not in secret}
    environment = {**os.environ, "PATH": f"{os.environ['PATH']}:{Path(sys.executable).parent}"}
    if not cluster:
        environment.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    if host.startswith("local"):
        environment.setdefault("PYSPARK_PYTHON", sys.executable)

    with TemporaryDirectory(prefix="ftops-") as folder:  # Only this user can open it.
        launcher, job = Path(folder, "ftops_driver.py"), Path(folder, "ftops_job.json")
        launcher.write_text(submitted.LAUNCHER)
        private = _with_options(request, spark_conf=secret, spark_master=None)
        job.write_text(submitted.as_json(private), encoding="utf-8")
        hook = SparkSubmitHook(
            conn_id=connection.conn_id,
            name=f"ftops {request.run}",
            conf=public,
            py_files=package_zip(),
            files=str(job) if cluster else None,
            application_args=[job.name if cluster else str(job)],
        )
        try:
            hook.submit(str(launcher), env=environment)
        except BaseException:
            hook.on_kill()
            raise
    return submitted.answer(request)
