"""Running a request by spark-submit, through the Spark provider's own operator."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk.log import mask_secret

from ftops.artifacts.lineage import digest
from ftops.engines.spark.session import require_java
from ftops.engines.spark.shipping import package_zip
from ftops.errors import InputError
from ftops.jobs import sealed, submitted
from ftops.jobs.request import Keep, Request
from ftops.operators.connections import bound
from ftops.operators.spark_settings import is_secret

ATTEMPT_KEY = "ftops_spark_attempt"
RESOURCE_MANAGER = "yarn_resourcemanager_webapp_address"


class _Submission(SparkSubmitOperator):
    def __init__(self, *, hook: SparkSubmitHook, **options: Any) -> None:
        super().__init__(task_id="spark-submit", **options)
        self._hook = hook


def submit(
    request: Request, connection: Any, context: Mapping[str, Any], keep: Keep
) -> dict[str, Any]:
    require_java()
    conf = request.options.spark_conf
    mode = connection.extra_dejson.get("deploy-mode") or conf.get("spark.submit.deployMode")
    manager = _manager(connection, in_cluster := mode == "cluster")
    state = context.get("task_state_store")
    tracking = _tracking(manager, connection, conf) if in_cluster and state else {}
    request = replace(request, attempt=_attempt(request, state) if tracking else uuid4().hex)
    # The hook puts settings on the command line, so secret ones go to the driver by file.
    secret = {key: value for key, value in conf.items() if is_secret(key)}
    content = submitted.packed(request.with_options(spark_conf=secret, spark_master=None))
    key_file = submitted.beside_output(request, "key")

    with TemporaryDirectory(prefix="ftops-") as folder:  # Only this user can open it.
        launcher, job = Path(folder, "ftops_driver.py"), Path(folder, "ftops_job")
        arguments = [job.name if in_cluster else str(job)]
        needs_key = in_cluster and (secret or request.storage.options)
        try:
            if needs_key:
                content, address = sealed.seal(content, key_file)
                mask_secret(address)
                arguments.append(address)
            launcher.write_text(submitted.LAUNCHER)
            job.write_bytes(content)
            hook = _hook_class(connection, in_cluster)(
                conn_id=connection.conn_id,
                name=f"ftops {request.run}",
                conf={key: str(value) for key, value in conf.items() if key not in secret},
                deploy_mode=mode and str(mode),
                py_files=package_zip(),
                files=str(job) if in_cluster else None,
                application_args=arguments,
                **tracking,
            )
            _run(hook, str(launcher), tracking, context)
        finally:
            if needs_key:
                key_file.unlink(missing_ok=True)
    return submitted.answer(request, keep)


def _manager(connection: Any, in_cluster: bool) -> str | None:
    found = re.search("yarn|k8s", f"{connection.conn_type} {connection.host}")
    if in_cluster and not found:
        raise InputError(
            "Only YARN and Kubernetes run Python in cluster deploy mode. "
            f"Set the deploy mode of the connection {connection.conn_id} to client."
        )
    if found and found[0] == "k8s" and not find_spec("kubernetes"):
        raise InputError("Spark on Kubernetes needs apache-airflow-providers-cncf-kubernetes.")
    return found and found[0]


def _hook_class(connection: Any, in_cluster: bool) -> Any:
    environment = {**os.environ, "PATH": f"{os.environ['PATH']}:{Path(sys.executable).parent}"}
    if not in_cluster:
        environment.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    if (connection.host or "").startswith("local"):
        environment.setdefault("PYSPARK_PYTHON", sys.executable)

    class Hook(SparkSubmitHook):
        def submit(self, application: str = "", **options: Any) -> str | None:
            return super().submit(application, **options, env=environment)

    return bound(Hook, connection)


def _tracking(manager: str | None, connection: Any, conf: Mapping[str, Any]) -> dict[str, Any]:
    """The provider's options for following a job by its id, where the cluster can be asked."""
    extra = connection.extra_dejson
    if manager == "yarn":
        return {"yarn_track_via_rm_api": True} if extra.get(RESOURCE_MANAGER) else {}
    if extra.get("namespace") or conf.get("spark.kubernetes.namespace"):
        from airflow.providers.cncf.kubernetes import kube_client
        from kubernetes.config import ConfigException

        with suppress(ConfigException):
            kube_client.get_kube_client()
            return {"track_driver_via_k8s_api": True}
    return {}


def _attempt(request: Request, state: Any) -> str:
    """That of a try whose worker died, if its job was this one. Otherwise a new one."""
    options = request.job.model_dump_json(), request.options.model_dump_json()
    asked = digest(request.input, request.output, *options)
    if not str(attempt := state.get(ATTEMPT_KEY)).startswith(asked):
        _forget_job(state)
        state.set(ATTEMPT_KEY, attempt := asked + uuid4().hex)
    return str(attempt)


def _forget_job(state: Any) -> None:
    for key in ATTEMPT_KEY, _Submission.external_id_key, _Submission._K8S_DRIVER_STATUS_KEY:
        state.delete(key)


def _run(hook: Any, launcher: str, tracking: dict[str, Any], context: Any) -> None:
    try:
        if tracking:
            _Submission(hook=hook, application=launcher, **tracking).execute_resumable(context)
        else:
            hook.submit(launcher)
    except BaseException:
        if tracking and hook._is_yarn and not hook._yarn_application_id:  # After reconnecting.
            hook._yarn_application_id = context["task_state_store"].get(_Submission.external_id_key)
        hook.on_kill()
        raise
    finally:
        if tracking:  # Only a worker's death leaves a job to come back to.
            _forget_job(context["task_state_store"])
