"""An Airflow home that leaves the user's own alone, and listens on loopback only."""

from __future__ import annotations

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ftops.demo.examples import write_examples
from ftops.errors import InputError

MARKER = ".ftops-demo"
USER = "admin"
START_SECONDS = 180


class Home:
    def __init__(
        self, folder: Path, settings: Mapping[str, str] | None = None, python: str = sys.executable
    ) -> None:
        self.folder, self.python, self.edited = folder.resolve(), python, list[str]()
        self.logs, airflow = self.folder / "logs", self.folder / "airflow"
        self.password = secrets.token_urlsafe(12)
        self._passwords = airflow / "passwords.json"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("AIRFLOW")}
        self.environment = {
            **inherited,
            "PATH": f"{Path(python).parent}{os.pathsep}{os.environ.get('PATH', '')}",
            "FTOPS_EXAMPLES": str(self.folder),
            "AIRFLOW_HOME": str(airflow),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.folder / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "20",  # seconds until a new file shows
            "AIRFLOW__CORE__PARALLELISM": "4",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self._passwords),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
            **(settings or {}),
        }

    def create(self) -> None:
        if (
            not (self.folder / MARKER).exists()
            and self.folder.exists()
            and any(self.folder.iterdir())
        ):
            raise InputError(f"{self.folder} holds other files. Choose another --folder.")
        self.logs.mkdir(parents=True, exist_ok=True)
        (self.folder / MARKER).touch()
        self.edited = write_examples(self.folder, self.folder / MARKER)
        self._passwords.parent.mkdir(mode=0o700, exist_ok=True)
        self._passwords.write_text(json.dumps({USER: self.password}))
        for command in ("db", "migrate"), ("dags", "reserialize"):
            if self.start("setup", "airflow", *command).wait():
                raise OSError(f"`airflow {' '.join(command)}` failed. See {self.logs}/setup.log.")

    def start(self, log: str, module: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.logs / f"{log}.log").open("ab") as file:
            command = [self.python, "-m", module, *arguments]
            return subprocess.Popen(
                command, env=self.environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )

    @contextmanager
    def serving(self, port: int) -> Iterator[list[subprocess.Popen[bytes]]]:
        """Run Airflow's components apart, as `airflow standalone` would listen on every address."""
        if is_listening(port):
            raise InputError(f"Port {port} is in use. Choose another --port.")
        self.environment |= {
            "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        }
        address = "--host", "127.0.0.1", "--port", str(port), "--workers", "1"
        processes = [self.start("api-server", "airflow", "api-server", *address)]
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_listening(port):
                if time.monotonic() > deadline or any(p.poll() is not None for p in processes):
                    raise OSError(f"Airflow did not start. See {self.logs}.")
                time.sleep(0.3)
            # Tasks that are left from the last time would fail for want of the API server.
            for own in ("scheduler", "--skip-serve-logs"), ("dag-processor",):
                processes.append(self.start(own[0], "airflow", *own))
            yield processes
        finally:
            stop(processes)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """End these processes and all that they started."""
    family = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.poll() is None:
                family += [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    for end in psutil.Process.terminate, psutil.Process.kill:
        for member in family:
            with suppress(psutil.NoSuchProcess):
                end(member)
        _, family = psutil.wait_procs(family, timeout=8)
    for process in processes:
        process.wait()
