"""Text that cannot be cut as it is (gzip, another encoding) becomes plain UTF-8 first."""

from __future__ import annotations

import codecs
import gzip
import io
import shutil
from typing import cast

from ftops import limits
from ftops.artifacts.paths import File, Folder, is_local, read_range, stat
from ftops.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
AS_UTF8 = ("utf-8", "utf-8-sig", "ascii")
OTHER_PACKINGS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\x28\xb5\x2f\xfd": "zstd-compressed",
    b"\xfd7zXZ": "xz-compressed",
    b"BZh91AY": "bzip2-compressed",
}

# Bytes that do not decode become 0xFF, which is never UTF-8: the reader then names their line.
codecs.register_error("ftops-mark", lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


def needs_unpacking(file: File, head: bytes, encoding: str) -> bool:
    for magic, what in OTHER_PACKINGS.items():
        if head.startswith(magic):
            raise InputError(f"{file.path} is {what}. ftops reads text, gzip and Parquet.")
    other_encoding = encoding not in AS_UTF8
    return head.startswith(GZIP_MAGIC) or other_encoding or _ends_lines_with_cr(head)


def _ends_lines_with_cr(head: bytes) -> bool:
    return head.count(b"\r") > 2 * head.count(b"\n") + 1


def unpack(file: File, encoding: str, scratch: Folder, name: str, most: int | None) -> File:
    """With `most`, it ends at the first line break after about that many bytes."""
    from isal import igzip, isal_zlib

    head = read_range(file.path, 0, min(file.size, len(GZIP_MAGIC)))
    # On object storage the file is streamed, as it may be larger than memory.
    copy = scratch.create(name) if is_local(scratch.path) else (scratch.path / name).open("wb")
    with file.path.open("rb") as packed, copy as plain:
        zipped = head.startswith(GZIP_MAGIC)
        source = igzip.open(packed) if zipped else packed  # Three times as quick as `gzip`.
        try:
            newline = None if _ends_lines_with_cr(source.read(1 << 16)) else ""
            source.seek(0)
            if encoding in AS_UTF8 and newline == "" and most is None:
                shutil.copyfileobj(source, plain, 1 << 20)
            else:
                text = io.TextIOWrapper(source, encoding, errors="ftops-mark", newline=newline)
                chunks = [text.read(most) + text.readline(limits.RECORD_BYTES)] if most else None
                for chunk in chunks or iter(lambda: text.read(1 << 22), ""):
                    plain.write(chunk.encode(errors="surrogateescape"))
        except (EOFError, gzip.BadGzipFile, isal_zlib.error) as error:
            raise InputError(f"{file.path} is a truncated or damaged gzip file: {error}.") from None
        except UnicodeError as error:
            raise InputError(f"{file.path} is not {encoding} text: {error}.") from None
    return stat(scratch.path / name)
