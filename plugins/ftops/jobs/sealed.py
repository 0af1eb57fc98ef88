"""Secrets for a driver on another machine, by way of a file that Spark may never delete.

The file is encrypted, and its key lies beside the job's output while the job runs. Neither tells
anything without the other.
"""

from __future__ import annotations

import logging
from urllib.request import urlopen

from cryptography.fernet import Fernet
from upath import UPath

from ftops.artifacts.paths import Storage, exists, is_local, write_durably

log = logging.getLogger(__name__)

LONGEST_WAIT = 24 * 3600  # seconds, in the cluster's queue


def seal(content: bytes, key_file: UPath) -> tuple[bytes, str]:
    """The encrypted content, and where a driver that has no credentials yet can fetch the key."""
    if not exists(key_file):  # Or else a driver that was submitted earlier still needs it.
        write_durably(key_file, Fernet.generate_key())
    sealed = Fernet(key_file.read_bytes()).encrypt(content)
    return sealed, str(key_file) if is_local(key_file) else _signed(key_file)


def _signed(path: UPath) -> str:
    try:
        return str(path.fs.sign(path.path, expiration=LONGEST_WAIT))
    except Exception as error:  # Each client has its own, for credentials that cannot sign.
        log.warning("The driver needs its own access to %s, as no URL was signed: %s", path, error)
        return str(path)


def unsealed(content: bytes, key_address: str) -> bytes:
    if key_address.startswith(("http://", "https://")):
        with urlopen(key_address) as reply:
            key = reply.read()
    else:
        key = Storage().path(key_address).read_bytes()
    return Fernet(key).decrypt(content)
