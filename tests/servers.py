"""Real servers on loopback, started and stopped by the tests that need them."""

import functools
import glob
import json
import logging
import os
import random
import re
import shutil
import socket
import subprocess
import sysconfig
import tempfile
import threading
import time
import urllib.request
import uuid
import venv
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from urllib.error import HTTPError

import pytest
from packaging.requirements import Requirement

from ftops.demo.home import is_listening, stop

S3_SECRET = "dummy-secret-7f3a"
ANY_SIGNATURE = "AWS4-HMAC-SHA256 Credential=a/20270101/us-east-1/s3/aws4_request, Signature=a"


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


@pytest.fixture(scope="session")
def java():
    home = os.environ.get("JAVA_HOME")
    program = shutil.which(f"{home}/bin/java" if home else "java")
    shown = program and subprocess.run([program, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', shown or "")
    need(version and int(version[1]) >= 17, "Spark needs Java 17 or later")


def python_with_only(folder, requirements):
    """Links to the files of these distributions, and of all that they need."""
    venv.create(folder, symlinks=True)
    packages, waiting, seen = next(folder.glob("lib/*/site-packages")), list(requirements), set()
    while waiting:
        found = metadata.distribution(waiting.pop())
        if found.name not in seen:
            seen.add(found.name)
            needed = map(Requirement, found.requires or ())
            waiting += [own.name for own in needed if not own.marker or own.marker.evaluate()]
            for file in (own for own in found.files if own.parts[0] != ".."):
                (link := packages / file).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    link.symlink_to(file.locate())
    return str(folder / "bin" / "python")


def python_without_ftops(folder, hidden=()):
    """This environment's libraries, less the editable install of ftops and any hidden ones."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(word in entry.name for word in ("ftops", *hidden)):
            (packages / entry.name).symlink_to(entry)
    python = str(folder / "bin" / "python")
    assert subprocess.run([python, "-I", "-c", "import ftops"], capture_output=True).returncode
    return python


class SparkCluster:
    """A standalone master and two one-core workers, from the pip package."""

    def __init__(self, folder):
        import pyspark

        self.folder, self.port, self.ui = folder, free_port(), free_port()
        self.url, self.home = f"spark://127.0.0.1:{self.port}", Path(pyspark.__file__).parent
        self.python = python_without_ftops(folder / "python")
        self.environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | {
            "SPARK_HOME": str(self.home),
            "PYSPARK_PYTHON": self.python,
            "SPARK_DAEMON_MEMORY": "1g",
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        }
        self.processes = []

    def start(self, program, *arguments):
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [self.home / "bin" / program, *map(str, arguments)]
            self.processes.append(
                subprocess.Popen(
                    command, env=self.environment, stdout=log, stderr=log, cwd=self.folder
                )
            )
        return self.processes[-1]

    def daemon(self, name, port, ui, *arguments):
        main = f"org.apache.spark.deploy.{name.lower()}.{name}"
        return self.start(
            "spark-class",
            main,
            "--host",
            "127.0.0.1",
            "--port",
            port,
            "--webui-port",
            ui,
            *arguments,
        )

    def add_worker(self):
        work = self.folder / f"work{len(self.processes)}"
        return self.daemon(
            "Worker", free_port(), free_port(), "-c", 1, "-m", "2g", "-d", work, self.url
        )

    def status(self):
        """Empty while the master starts: its port opens before this page is there."""
        url = f"http://127.0.0.1:{self.ui}/json/"
        with suppress(HTTPError, json.JSONDecodeError), urllib.request.urlopen(url) as reply:
            return json.load(reply)
        return {}

    @contextmanager
    def connect_server(self):
        port = free_port()
        settings = {
            "connect.grpc.binding.address": "127.0.0.1",
            "connect.grpc.binding.port": port,
            "ui.enabled": "false",
        }
        flags = [
            word for key, value in settings.items() for word in ("--conf", f"spark.{key}={value}")
        ]
        main = "org.apache.spark.sql.connect.service.SparkConnectServer"
        server = self.start(
            "spark-submit",
            "--master",
            self.url,
            "--class",
            main,
            *flags,
            "spark-internal",
        )
        try:
            wait_for(lambda: is_listening(port) or server.poll() is not None, "Spark Connect")
            assert server.poll() is None, f"Spark Connect did not start. See {self.folder}."
            yield port
        finally:
            stop([server])


@pytest.fixture(scope="module")
def cluster(java, tmp_path_factory):
    cluster = SparkCluster(tmp_path_factory.mktemp("spark"))
    try:
        cluster.daemon("Master", cluster.port, cluster.ui)
        wait_for(lambda: is_listening(cluster.ui), "the Spark master")
        cluster.workers = [cluster.add_worker(), cluster.add_worker()]
        wait_for(lambda: cluster.status().get("aliveworkers") == 2, "two Spark workers")
        yield cluster
    finally:
        stop(cluster.processes)


class S3:
    """moto's server behind a lock, which makes its conditional writes atomic."""

    def __init__(self):
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._app, self._lock = DomainDispatcherApplication(create_backend_app), threading.Lock()
        # Or else moto lists its own source tree for every request.
        self._app.get_backend_for_host = functools.cache(self._app.get_backend_for_host)
        self.trusts_anyone = False
        self._chance = random.Random(0)
        self.reset()
        self.server = make_server("127.0.0.1", 0, self, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.server.port}"
        self.options = {"key": "dummy", "secret": S3_SECRET, "endpoint_url": self.endpoint}

    def reset(self):
        self.lose_replies, self.lost, self.refuse, self.conflicts = 0.0, 0, None, 0
        self.requests, self.authorizations = [], []

    def __call__(self, environ, start_response):
        method = "COPY" if "HTTP_X_AMZ_COPY_SOURCE" in environ else environ["REQUEST_METHOD"]
        self.requests.append((method, f"{environ['PATH_INFO']}?{environ['QUERY_STRING']}"))
        self.authorizations.append(environ.get("HTTP_AUTHORIZATION"))
        if self.trusts_anyone:  # moto serves no object to an unsigned request.
            environ.setdefault("HTTP_AUTHORIZATION", ANY_SIGNATURE)
        if (
            self.refuse
            and environ["REQUEST_METHOD"] == "PUT"
            and self.refuse in environ["PATH_INFO"]
        ):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response("403 Forbidden", [])
            return [b"<Error><Code>AccessDenied</Code></Error>"]
        if self.conflicts and "HTTP_IF_NONE_MATCH" in environ:
            self.conflicts -= 1
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response("409 Conflict", [])
            return [b"<Error><Code>ConditionalRequestConflict</Code></Error>"]
        with self._lock:
            if "HTTP_IF_NONE_MATCH" not in environ or self._chance.random() >= self.lose_replies:
                return list(self._app(environ, start_response))
            list(
                self._app(environ, lambda *_: None)
            )  # The write lands, and the client never hears.
            self.lost += 1
        start_response("500 Internal Server Error", [])
        return [b"<Error><Code>InternalError</Code></Error>"]

    def new_bucket(self):
        from upath import UPath

        name = f"s3://test-{uuid.uuid4().hex}"
        bucket = UPath(name, use_listings_cache=False, **self.options)
        bucket.fs.mkdir(name)
        return bucket

    def connection(self):
        extra = {"endpoint_url": self.endpoint, "region_name": "us-east-1"}
        return json.dumps(
            {"conn_type": "aws", "login": "dummy", "password": S3_SECRET, "extra": extra}
        )


@pytest.fixture(scope="session")
def s3_server():
    s3 = S3()
    threading.Thread(target=s3.server.serve_forever, daemon=True).start()
    yield s3
    s3.server.shutdown()


@pytest.fixture
def s3(s3_server):
    """The server, with `bucket` set to the path of a new, empty bucket."""
    s3_server.reset()
    s3_server.trusts_anyone = False
    s3_server.bucket = s3_server.new_bucket()
    return s3_server


@pytest.fixture(scope="session")
def postgres():
    found = shutil.which("initdb") or max(
        glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None
    )
    need(found, "PostgreSQL's initdb is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {
            "user": user,
            "cwd": folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        subprocess.run(
            [found, "-D", "data", "-A", "trust", "-U", "airflow", "-E", "UTF8"], check=True, **quiet
        )
        port, program = free_port(), Path(found).resolve().with_name("postgres")
        arguments = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder, "-F"]
        server = subprocess.Popen([program, *arguments], **quiet)
        try:
            wait_for(lambda: is_listening(port), "PostgreSQL")
            yield f"postgresql+psycopg2://airflow@127.0.0.1:{port}/postgres"
        finally:
            stop([server])


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    program = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    need(program, "Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1900, "height": 1100}, locale="en-US")
        page.set_default_timeout(60_000)
        yield page
        browser.close()
