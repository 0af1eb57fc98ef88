"""Reaching Spark: embedded, by a master URL, by Spark Connect, or on the caller's session."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast
from uuid import uuid4
from weakref import WeakSet

import pyspark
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
ONLY_CLIENT = (
    "pyspark-client can only reach Spark Connect. Give an sc:// URL or a spark_connect "
    "connection, or install ftops with its extra `spark`."
)
FEWEST_PARTITIONS = 16
# Connect leaves this set, and then neither this process nor its children can start a context.
CONNECT_FLAG = "SPARK_CONNECT_MODE_ENABLED"

_has_package: WeakSet[Any] = WeakSet()


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise InputError(NO_JAVA)


class Connection:
    """A running Spark, which `close` stops only if it was started here."""

    def __init__(self, options: RunOptions, session: Any) -> None:
        master = options.spark_master or ""
        self._owned = session is None
        self._session = session
        self.context: Any = None
        """None on Spark Connect."""
        self._was_remote = CONNECT_FLAG in os.environ
        if session is None and master.startswith("sc://"):
            self._session = SparkSession.Builder().remote(master).appName("ftops").create()
        elif session is None and not hasattr(pyspark, "SparkContext"):
            raise InputError(ONLY_CLIENT)
        elif session is None and pyspark.SparkContext._active_spark_context is None:
            self.context = _start(master, options.spark_conf)
        else:  # A process has one context, and one that is already running is the caller's.
            self._owned, self._session = False, session or SparkSession.Builder().getOrCreate()
            if "connect" not in type(self._session).__module__:
                self.context = self._session.sparkContext
        self._tag = f"ftops-{uuid4().hex}"
        self._previous: dict[str, str | None] = {}
        try:
            if self._session is not None:
                self._configure(options.spark_conf)
            # The tag marks this job's work, so that it alone is cancelled on a shared session.
            (self.context.addJobTag if self.context else self.session.addTag)(self._tag)
            self._ship()
        except BaseException:
            self.close()
            raise

    @property
    def session(self) -> Any:
        """Started on first use: Spark SQL takes seconds to start, and most jobs never need it."""
        self._session = self._session or SparkSession(self.context)
        return self._session

    def _configure(self, settings: Mapping[str, str | bool]) -> None:
        for key, value in settings.items():
            previous = self.session.conf.get(key, None)
            try:
                self.session.conf.set(key, value)
            except AnalysisException:
                raise InputError(f"spark_conf cannot change {key} on a running session.") from None
            self._previous[key] = previous

    def _ship(self) -> None:
        archive, receiver = package_zip(), self.context or self.session
        if archive and receiver not in _has_package:
            if self.context:
                self.context.addPyFile(archive)
            else:
                self.session.addArtifacts(archive, pyfile=True)
            _has_package.add(receiver)

    def setting(self, key: str) -> str | None:
        conf = self._session.conf if self._session else self.context.getConf()
        return cast("str | None", conf.get(key, None))

    @property
    def version(self) -> str:
        return str((self.context or self.session).version)

    def default_partitions(self) -> int:
        if not self.context:
            return int(self.setting("spark.default.parallelism") or FEWEST_PARTITIONS)
        if self.context.master.startswith("local") and "cluster" not in self.context.master:
            return int(self.context.defaultParallelism)
        # Executors may still be joining, and spare tasks even out slow ones.
        return int(max(4 * self.context.defaultParallelism, FEWEST_PARTITIONS))

    def close(self) -> None:
        with suppress(Exception):  # Spark may be what failed.
            if self.context:
                self.context.cancelJobsWithTag(self._tag)
                self.context.removeJobTag(self._tag)
            else:
                self.session.interruptTag(self._tag)
                self.session.removeTag(self._tag)
            for key, value in self._previous.items():
                self.session.conf.unset(key) if value is None else self.session.conf.set(key, value)
        if self._owned:
            with suppress(Exception):
                (self._session or self.context).stop()
            if not self._was_remote:
                os.environ.pop(CONNECT_FLAG, None)


def _start(master: str, settings: Mapping[str, str | bool]) -> Any:
    chosen: dict[str, str | bool] = {}
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # Else spark-submit has chosen the master.
        require_java()
        master = master or str(settings.get("spark.master", "local[*]"))
        chosen = {"spark.master": master, "spark.app.name": "ftops"}
        if master.startswith("local"):
            chosen |= EMBEDDED
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    conf = pyspark.SparkConf().setAll(
        [(key, str(value)) for key, value in {**chosen, **settings}.items()]
    )
    try:
        return pyspark.SparkContext(conf=conf)
    except PySparkRuntimeError as error:
        if error.getCondition() == "JAVA_GATEWAY_EXITED":
            raise InputError(f"Spark did not start: see its output above. {NO_JAVA}") from None
        raise
