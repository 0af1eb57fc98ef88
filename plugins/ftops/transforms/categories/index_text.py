"""`featureIndexs`: a line `name:index` for each feature."""

from __future__ import annotations

from typing import IO

from upath import UPath

from ftops.artifacts.listing import data_files
from ftops.artifacts.manifest import owner
from ftops.artifacts.names import NameList
from ftops.artifacts.paths import Folder, is_file
from ftops.engines.base import Each
from ftops.errors import InputError, quoted
from ftops.libs import np, pl


def index_lines(names: NameList, chunk: int) -> pl.DataFrame:
    start, own = names.chunk(chunk)
    return own.to_frame().with_columns(index=pl.int_range(start, start + len(own)))


def write_entries(names: NameList, chunk: int, file: IO[bytes]) -> None:
    lines = index_lines(names, chunk)
    lines.write_csv(file, include_header=False, separator=":", quote_style="never")


def write_index(names: NameList, folder: Folder, each: Each) -> None:
    def write(chunk: int) -> None:
        with folder.create(f"part-{chunk:05}.txt") as file:
            write_entries(names, chunk, file)

    each("index", write, names.chunks())


def parse_entries(content: bytes, shown: str) -> pl.DataFrame:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{shown} is not UTF-8 text, so it is not a feature index.") from None
    text = text if "\n" in text else text.replace("\r", "\n")
    lines = pl.Series("text", [text]).str.split("\n").explode().str.strip_chars_end()
    # The index follows the last colon, as a name may hold colons of its own.
    digits = pl.col("text").str.split(":").list.last()
    entries = (
        lines.to_frame()
        .with_row_index("line", offset=1)
        .filter(pl.col("text") != "")
        .with_columns(digits=digits)
        .with_columns(
            name=pl.col("text").str.strip_suffix(":" + pl.col("digits")),
            index=pl.col("digits").str.strip_chars().cast(pl.UInt32, strict=False),
        )
    )
    wrong = pl.col("index").is_null() | (pl.col("name") == pl.col("text")) | (pl.col("name") == "")
    for line, entry in entries.filter(wrong).select("line", "text").head(1).iter_rows():
        raise InputError(f"{shown} line {line}: {quoted(entry)} is not name:index.")
    return entries.select("name", "index")


def in_index_order(entries: pl.DataFrame, shown: str) -> pl.Series:
    entries = entries.sort("index")
    names, indices = entries["name"], entries["index"].to_numpy()
    for at in np.flatnonzero(indices != np.arange(len(indices)))[:1]:
        problem = (
            f"uses {indices[at]} twice" if indices[at] < at else f"has a gap: no entry is {at}"
        )
        raise InputError(f"The feature index {shown} {problem}.")
    if (np.diff(np.sort(names.hash().to_numpy())) == 0).any():
        for name in names.filter(names.is_duplicated()).head(1):
            raise InputError(f"The feature index {shown} has the name {quoted(name)} twice.")
    return names


def read_index(path: UPath) -> pl.Series:
    files = data_files(path)
    if not files:
        raise InputError(f"There is no feature index at {path}.")
    frames = [parse_entries(file.path.read_bytes(), str(file.path)) for file in files]
    names = in_index_order(pl.concat(frames), str(path))
    found = owner(path.parent if is_file(path) else path)
    if found and len(names) != found[0].result.get("numFeatures", len(names)):
        raise InputError(f"{path} is only a part of its output's index. Name the whole folder.")
    # Going on from an export that failed would give every feature a new number.
    if names.is_empty() and not found:
        raise InputError(f"The feature index {path} is empty. To start one, omit feature_index.")
    return names
