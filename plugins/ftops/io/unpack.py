"""Text that cannot be cut as it is (compressed, or in another encoding) becomes plain UTF-8."""

from __future__ import annotations

import codecs
import io
import lzma
import re
import shutil
from itertools import chain
from typing import IO, Any, cast

from ftops import limits
from ftops.artifacts.paths import File, Folder, is_local, read_range, stat
from ftops.errors import InputError
from ftops.io.foreign import refuse_foreign
from ftops.libs import pa

AS_UTF8 = ("utf-8", "utf-8-sig", "ascii")
PACKINGS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "xz": rb"\xfd7zXZ",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
}
PEEKED_BYTES = 1 << 16

# Bytes that do not decode become 0xFF, which is never UTF-8: the reader then names their line.
codecs.register_error("ftops-mark", lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


def _packing(head: bytes) -> str | None:
    return next((name for name, magic in PACKINGS.items() if re.match(magic, head)), None)


def needs_unpacking(head: bytes, encoding: str) -> bool:
    return bool(_packing(head)) or encoding not in AS_UTF8 or _ends_lines_with_cr(head)


def _ends_lines_with_cr(head: bytes) -> bool:
    return head.count(b"\r") > 2 * head.count(b"\n") + 1


class _XzStreams(io.RawIOBase):
    def __init__(self, packed: IO[bytes]) -> None:
        self._packed, self._stream = packed, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        plain = b""
        while not plain:
            if self._stream.eof:
                more = iter(lambda: self._packed.read(PEEKED_BYTES), b"")
                unpadded = (own.lstrip(b"\0") for own in chain([self._stream.unused_data], more))
                if not (data := next(filter(None, unpadded), b"")):
                    return 0
                self._stream = lzma.LZMADecompressor()
            elif not self._stream.needs_input:
                data = b""
            elif not (data := self._packed.read(PEEKED_BYTES)):
                raise EOFError("it ends within a stream")
            plain = self._stream.decompress(data, len(buffer))
        buffer[: len(plain)] = plain
        return len(plain)


def _unpacked(packed: IO[bytes], packing: str | None) -> Any:
    from isal import igzip  # Three times as quick as `gzip`.

    # Python's own bz2 and lzma end in silence at a later stream that they cannot read.
    if packing in ("zstd", "bzip2"):
        return pa.CompressedInputStream(packed, packing.replace("bzip2", "bz2"))
    if packing == "xz":
        return io.BufferedReader(_XzStreams(packed))
    return igzip.open(packed) if packing else packed


def unpack(file: File, encoding: str, scratch: Folder, name: str, most: int | None) -> File:
    """With `most`, it ends at the first line break after about that many bytes."""
    from isal import isal_zlib

    packing = _packing(read_range(file.path, 0, min(file.size, 16)))
    # On object storage the file is streamed, as it may be larger than memory.
    copy = scratch.create(name) if is_local(scratch.path) else (scratch.path / name).open("wb")
    with file.path.open("rb") as peeked, file.path.open("rb") as packed, copy as plain:
        try:
            head, source = _unpacked(peeked, packing).read(PEEKED_BYTES), _unpacked(packed, packing)
            refuse_foreign(str(file.path), head)
            newline = None if _ends_lines_with_cr(head) else ""
            if encoding in AS_UTF8 and newline == "" and most is None:
                shutil.copyfileobj(source, plain, 1 << 20)
            else:
                text = io.TextIOWrapper(source, encoding, errors="ftops-mark", newline=newline)
                chunks = [text.read(most) + text.readline(limits.RECORD_BYTES)] if most else None
                for chunk in chunks or iter(lambda: text.read(1 << 22), ""):
                    plain.write(chunk.encode(errors="surrogateescape"))
        except (EOFError, OSError, lzma.LZMAError, isal_zlib.error) as error:
            # The decoders' OSErrors have no number, and storage's have one or a cause.
            if isinstance(error, OSError) and (error.errno or error.__cause__ or not packing):
                raise
            raise InputError(
                f"{file.path} is a truncated or damaged {packing} file: {error}."
            ) from None
        except UnicodeError as error:
            raise InputError(f"{file.path} is not {encoding} text: {error}.") from None
    return stat(scratch.path / name)
