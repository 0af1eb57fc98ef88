"""`featureIndexs`: a line `name:index` for each feature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import IO

from upath import UPath

from ftops.artifacts.listing import data_files
from ftops.artifacts.manifest import owner
from ftops.artifacts.names import LINES, NameFile, NameList
from ftops.artifacts.paths import Folder, is_file
from ftops.artifacts.stored import Stored, share, side_by_side
from ftops.engines.base import Each
from ftops.errors import InputError, quoted
from ftops.libs import np, pl
from ftops.transforms.categories.numbering import FIRST_ID, Numbering, owners_of


def index_lines(names: NameList, chunk: int, numbering: Numbering | None) -> pl.DataFrame:
    start, own = names.chunk(chunk)
    positions = np.arange(start, start + len(own))
    return own.to_frame().with_columns(index=numbering.ids(positions) if numbering else positions)


def write_entries(lines: pl.DataFrame, file: IO[bytes]) -> None:
    lines.write_csv(file, include_header=False, separator=":", quote_style="never")


def write_index(
    names: NameList, folder: Folder, each: Each, numbering: Numbering | None = None
) -> None:
    ready = names.chunk_files()

    def is_shared(chunk: int) -> bool:
        lines = ready[chunk].aids.get(LINES) if chunk in ready else None
        return bool(lines and lines.has_its_size() and share(lines, folder.path / _part(chunk)))

    def write(chunk: int) -> None:
        with folder.create(_part(chunk)) as file:
            write_entries(index_lines(names, chunk, numbering), file)

    shared = side_by_side(is_shared, names.chunks())
    each("index", write, [chunk for chunk in names.chunks() if not shared[chunk]])


def with_written_lines(names: NameList, folder: UPath, sizes: Mapping[str, int]) -> NameList:
    """The names of a model, given the folder that its job wrote them to, and its files' sizes."""

    def with_lines(chunk: int, file: NameFile) -> NameFile:
        if not file.is_sealed or _part(chunk) not in sizes:
            return file
        return file.with_aids({LINES: Stored(folder / _part(chunk), None, sizes[_part(chunk)])})

    return NameList(tuple(with_lines(*own) for own in enumerate(names.files)))


def _part(chunk: int) -> str:
    return f"part-{chunk:05}.txt"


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
    return _distinct(names, shown)


def in_id_order(entries: pl.DataFrame, shown: str, features: Sequence[str]) -> pl.Series:
    """For an index whose numbers count within each feature."""
    entries = entries.with_columns(owner=owners_of(entries["name"], features))
    misplaced = pl.col("index") != FIRST_ID + pl.int_range(pl.len()).over("owner")
    if entries.filter(misplaced).height:
        entries = entries.sort("owner", "index")
    for name, number, _ in entries.filter(misplaced).head(1).iter_rows():
        raise InputError(
            f"The feature index {shown} has {quoted(name)} as {number}, but a column's ids count "
            f"from {FIRST_ID} with no gap. Give a whole index that Categorify wrote for them."
        )
    return _distinct(entries["name"], shown)


def _distinct(names: pl.Series, shown: str) -> pl.Series:
    if (np.diff(np.sort(names.hash().to_numpy())) == 0).any():
        for name in names.filter(names.is_duplicated()).head(1):
            raise InputError(f"The feature index {shown} has the name {quoted(name)} twice.")
    return names


def read_index(path: UPath, id_features: Sequence[str] | None) -> pl.Series:
    """With `id_features`, the index is Categorify's, and those are its features."""
    files = data_files(path)
    if not files:
        raise InputError(f"There is no feature index at {path}.")
    frames = [parse_entries(file.path.read_bytes(), str(file.path)) for file in files]
    entries, shown = pl.concat(frames), str(path)
    if id_features is None:
        names = in_index_order(entries, shown)
    else:
        names = in_id_order(entries, shown, id_features)
    found = owner(path.parent if is_file(path) else path)
    is_last = found and found[1] == "featureIndexs"  # An earlier step's is in a folder of its own.
    if found and is_last and len(names) != found[0].result.get("numFeatures", len(names)):
        raise InputError(f"{path} is only a part of its output's index. Name the whole folder.")
    # Going on from an export that failed would give every feature a new number.
    if names.is_empty() and not found:
        raise InputError(f"The feature index {path} is empty. To start one, omit feature_index.")
    return names
