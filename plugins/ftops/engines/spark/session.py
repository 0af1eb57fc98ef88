"""Reaching Spark: embedded, by a master URL, by Spark Connect, or on the caller's session."""

from __future__ import annotations

import os
import shutil
import sys
from contextlib import suppress
from typing import Any
from uuid import uuid4
from weakref import WeakSet

from pyspark.errors import AnalysisException, PySparkRuntimeError
from pyspark.sql import SparkSession

from ftops.engines.spark.shipping import package_zip
from ftops.errors import InputError
from ftops.options import RunOptions

EMBEDDED = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    # Python does the work, so the optimising compiler would only take cores from it.
    "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
}
NO_JAVA = "Spark needs Java 17 or later. Install it, and put `java` on the PATH or set JAVA_HOME."
CONNECT_PARTITIONS = 16

_has_package: WeakSet[Any] = WeakSet()


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise InputError(NO_JAVA)


class Connection:
    """A session, which `close` stops only if it was started here."""

    def __init__(self, options: RunOptions, session: Any) -> None:
        if session is None and options.spark_master is None:
            session = SparkSession.getActiveSession()
        self._owned = session is None and not _context_exists(options)
        self.session = session or _start(options)
        self.remote = "connect" in type(self.session).__module__
        self._tag = f"ftops-{uuid4().hex}"
        self._previous: dict[str, str | None] = {}
        try:
            if session is not None:
                self._borrow(options)
            # The tag marks this job's work, so that it alone is cancelled on a shared session.
            (self.session.addTag if self.remote else self.session.sparkContext.addJobTag)(self._tag)
            self._ship()
        except BaseException:
            self.close()
            raise

    def _borrow(self, options: RunOptions) -> None:
        for key, value in options.spark_conf.items():
            previous = self.session.conf.get(key, None)
            try:
                self.session.conf.set(key, value)
            except AnalysisException:
                raise InputError(f"spark_conf cannot change {key} on a running session.") from None
            self._previous[key] = previous

    def _ship(self) -> None:
        archive = package_zip()
        if archive and self.session not in _has_package:
            if self.remote:
                self.session.addArtifacts(archive, pyfile=True)
            else:
                self.session.sparkContext.addPyFile(archive)
            _has_package.add(self.session)

    def default_partitions(self) -> int:
        if self.remote:
            return int(
                self.session.conf.get("spark.default.parallelism", None) or CONNECT_PARTITIONS
            )
        context = self.session.sparkContext
        if context.master.startswith("local") and "cluster" not in context.master:
            return int(context.defaultParallelism)
        # Executors may still be joining, and spare tasks even out slow ones.
        return int(max(4 * context.defaultParallelism, CONNECT_PARTITIONS))

    def close(self) -> None:
        with suppress(Exception):  # Spark may be what failed.
            if self.remote:
                self.session.interruptTag(self._tag)
                self.session.removeTag(self._tag)
            else:
                self.session.sparkContext.cancelJobsWithTag(self._tag)
                self.session.sparkContext.removeJobTag(self._tag)
            for key, value in self._previous.items():
                self.session.conf.unset(key) if value is None else self.session.conf.set(key, value)
        if self._owned:
            with suppress(Exception):
                self.session.stop()


def _is_connect(options: RunOptions) -> bool:
    return (options.spark_master or "").startswith("sc://")


def _context_exists(options: RunOptions) -> bool:
    """A process has one Spark context, and one that is already running is someone else's."""
    from pyspark import SparkContext

    return not _is_connect(options) and SparkContext._active_spark_context is not None


def _start(options: RunOptions) -> Any:
    builder, master = SparkSession.Builder().appName("ftops"), options.spark_master
    if _is_connect(options):
        return builder.remote(master or "").config(map={**options.spark_conf}).create()
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ  # spark-submit has chosen the master.
    defaults = {}
    if not submitted:
        require_java()
        master = master or str(options.spark_conf.get("spark.master", "local[*]"))
        builder = builder.master(master)
        if master.startswith("local"):
            defaults = EMBEDDED
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        return builder.config(map={**defaults, **options.spark_conf}).getOrCreate()
    except PySparkRuntimeError as error:
        if error.getCondition() == "JAVA_GATEWAY_EXITED":
            raise InputError(f"Spark did not start: see its output above. {NO_JAVA}") from None
        raise
