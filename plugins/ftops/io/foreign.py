"""Naming the files that ftops cannot read."""

from __future__ import annotations

import re

from ftops.errors import InputError

KINDS = {
    rb"PK\x03\x04": "a zip archive or an Excel workbook",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb".{257}ustar[\0 ]": "a tar archive",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"\x04\x22\x4d\x18": "LZ4-compressed",
    rb"\xff\x06\0\0sNaPpY": "Snappy-compressed",
    rb"Obj\x01.{1,2}avro": "Avro",
    rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff": "Arrow IPC (Feather)",
    rb"SQLite format 3\0": "a SQLite database, which an operator reads by sql and sql_conn_id",
    rb".{8}DUCK.\0": "a DuckDB database",
    rb"\x89HDF": "HDF5",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x04\x05]\x95": "a Python pickle",
    rb"%PDF-": "a PDF",
    rb"PAR1\x15|ORC[\0-\x07]": "Parquet or ORC that is compressed as a whole, or among text files",
    rb"\s*(<\?xml|<!DOCTYPE|<html)": "XML or HTML",
    rb'\s*(\[\s*\{\s*"|\{\s*\n\s*")': "one JSON document, and not an object on each line",
}


def refuse_foreign(shown: str, head: bytes) -> None:
    for pattern, kind in KINDS.items():
        if re.match(pattern, head, re.DOTALL):
            raise InputError(
                f"{shown} is {kind}. "
                "ftops reads delimited text, libsvm, JSON lines, Parquet and ORC."
            )
