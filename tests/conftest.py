import gc
import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from ftops.artifacts import names
from ftops.io import parts
from tests.support import Bench

# Importing Airflow writes to its home, which must not be the user's.
os.environ["AIRFLOW_HOME"] = (_airflow_home := tempfile.TemporaryDirectory()).name
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# No JVM here lives long enough to repay its optimizing compiler.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = ["tests.servers", "tests.clouds"]


def pytest_collection_finish():
    gc.freeze()  # Or else every full collection walks Airflow, Spark and the rest.


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def small_parts(monkeypatch):
    """Cut small inputs into many parts, and small indexes into many files."""
    monkeypatch.setattr(parts, "PART_BYTES", 8192)
    monkeypatch.setattr(names, "CHUNK_NAMES", 64)
