"""Emulators of Azure Blob and Google Cloud Storage, on loopback and with dummy keys."""

import base64
import io
import json
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass
from functools import partial
from http.server import HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from upath import UPath

from ftops.demo.home import is_listening, stop
from tests.servers import free_port, need, wait_for

AZURE_KEY = base64.b64encode(b"dummy-key-7f3a").decode()


@dataclass
class Cloud:
    scheme: str
    options: dict
    connection: dict
    authorizations: list

    def new_bucket(self):
        name = f"test-{uuid.uuid4().hex}"
        bucket = UPath(f"{self.scheme}://{name}", use_listings_cache=False, **self.options)
        bucket.fs.mkdir(name)
        return bucket


@pytest.fixture(scope="session")
def azure():
    program = Path(sys.prefix, "azurite/node_modules/.bin/azurite-blob")
    need(program.exists(), "Azurite is not installed: `make test-e2e` does that")
    port = free_port()
    flags = "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"
    server = subprocess.Popen(
        ["env", f"AZURITE_ACCOUNTS=dummy:{AZURE_KEY}", program, *flags, f"--blobPort={port}"],
        stdout=subprocess.DEVNULL,
    )
    try:
        wait_for(lambda: is_listening(port), "Azurite")
        endpoint = f"http://127.0.0.1:{port}/dummy"
        text = f"AccountName=dummy;AccountKey={AZURE_KEY};BlobEndpoint={endpoint}"
        login = {"conn_type": "wasb", "host": endpoint, "login": "dummy", "password": AZURE_KEY}
        yield Cloud("abfs", {"connection_string": text}, login, [])
    finally:
        stop([server])


@pytest.fixture(scope="session")
def gcs():
    from cryptography.hazmat.primitives import serialization as formats
    from cryptography.hazmat.primitives.asymmetric import rsa
    from gcp_storage_emulator.exceptions import NotFound
    from gcp_storage_emulator.server import RequestHandler
    from gcp_storage_emulator.storage import Storage

    storage, authorizations = Storage(use_memory_fs=True), []

    class Handler(RequestHandler):
        """Adds what the emulator lacks: tokens, and the precondition of an atomic create."""

        def parse_request(self):
            is_valid = super().parse_request()
            authorizations.append(is_valid and self.headers["Authorization"])
            return is_valid

        def answer(self, status, content):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def do_POST(self):
            url = urlsplit(self.path)
            if url.path == "/token":
                self.rfile.read(int(self.headers["Content-Length"]))
                return self.answer(200, {"access_token": "dummy-token", "expires_in": 3600})
            if parse_qs(url.query).get("ifGenerationMatch") != ["0"]:
                return super().do_POST()
            body = self.rfile.read(int(self.headers["Content-Length"]))
            name = json.loads(next(own for own in body.splitlines() if own[:1] == b"{"))["name"]
            try:
                storage.get_file_obj(url.path.split("/")[-2], name)
            except NotFound:
                self.rfile = io.BytesIO(body)
                return super().do_POST()
            return self.answer(412, {"error": {"code": 412, "message": "Precondition Failed"}})

    HTTPServer.request_queue_size = 128
    server = HTTPServer(("127.0.0.1", 0), partial(Handler, storage))  # One request at a time.
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption()
    )
    account = {
        "type": "service_account",
        "project_id": "dummy",
        "client_email": "dummy@dummy.invalid",
        "private_key": key.decode(),
        "token_uri": f"{endpoint}/token",
    }
    extra = {"keyfile_dict": account, "gcs.endpoint": endpoint}
    options = {"token": "anon", "endpoint_url": endpoint, "project": "dummy"}
    yield Cloud(
        "gs", options, {"conn_type": "google_cloud_platform", "extra": extra}, authorizations
    )
    server.shutdown()
