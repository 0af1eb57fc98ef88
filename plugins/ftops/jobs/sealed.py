"""Secrets for a driver on another machine, by way of a file that Spark may never delete.

The file is encrypted with SHAKE-256 as a stream cipher, which needs no library on the driver.
Its key lies beside the job's output while the job runs. Neither tells anything without the other.
"""

from __future__ import annotations

import logging
import os
from hashlib import shake_256
from urllib.request import urlopen

from upath import UPath

from ftops.artifacts.paths import Storage, exists, is_local, write_durably

log = logging.getLogger(__name__)

KEY_BYTES = 32
LONGEST_WAIT = 24 * 3600  # seconds, in the cluster's queue


def _xor(content: bytes, key: bytes) -> bytes:
    stream = shake_256(key).digest(len(content))
    return bytes(a ^ b for a, b in zip(content, stream, strict=True))


def seal(content: bytes, key_file: UPath) -> tuple[bytes, str]:
    """The encrypted content, and where a driver that has no credentials yet can fetch the key."""
    if not exists(key_file):  # Or else a driver that was submitted earlier still needs it.
        write_durably(key_file, os.urandom(KEY_BYTES))
    nonce = os.urandom(KEY_BYTES)
    sealed = nonce + _xor(content, key_file.read_bytes() + nonce)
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
    return _xor(content[KEY_BYTES:], key + content[:KEY_BYTES])
