"""The Spark engine. Each task reads, computes and writes with the code that runs locally."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

from ftops.artifacts.paths import Folder
from ftops.engines.base import Engine
from ftops.engines.progress import Progress
from ftops.errors import InputError
from ftops.options import RunOptions


def require_pyspark() -> None:
    if find_spec("pyspark") is None:
        raise InputError('engine="spark" needs pyspark. Install ftops with its extra `spark`.')


def start_engine(options: RunOptions, progress: Progress, scratch: Folder, session: Any) -> Engine:
    require_pyspark()
    from ftops.engines.spark.engine import SparkEngine
    from ftops.engines.spark.session import Connection

    return SparkEngine(Connection(options, session), progress, scratch, options.parallelism)
