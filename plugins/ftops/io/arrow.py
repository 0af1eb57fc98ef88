"""Arrow columns into Polars and back, with no loss."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ftops.errors import InputError, quoted
from ftops.libs import pa, pl

DECIMAL128_DIGITS = 38


def for_polars(type: Any) -> Any:
    """A type that Polars has, and that holds every value of this one."""
    kinds = pa.types
    if isinstance(type, pa.BaseExtensionType):
        return for_polars(type.storage_type)
    if kinds.is_dictionary(type):  # Polars' codes would depend on what else it has read.
        return for_polars(type.value_type)
    if kinds.is_decimal(type):
        fits = type.precision <= DECIMAL128_DIGITS
        return pa.decimal128(type.precision, type.scale) if fits else pa.large_string()
    if kinds.is_timestamp(type) and type.tz and type.tz[0] in "+-":
        return pa.timestamp(type.unit, "UTC")
    if kinds.is_struct(type):
        return pa.struct(field.with_type(for_polars(field.type)) for field in type)
    if kinds.is_map(type):
        return pa.map_(for_polars(type.key_type), for_polars(type.item_type))
    listed = kinds.is_list(type) or kinds.is_large_list(type) or kinds.is_fixed_size_list(type)
    if listed and (inner := for_polars(type.value_type)) != type.value_type:
        return pa.large_list(inner)
    return type


def without_notes(field: Any) -> Any:
    """A table format's notes on a column, such as its id, mean nothing outside that table."""
    type, kinds = field.type, pa.types
    if kinds.is_struct(type):
        type = pa.struct(map(without_notes, type))
    elif kinds.is_map(type):
        type = pa.map_(without_notes(type.key_field), without_notes(type.item_field))
    elif kinds.is_list(type) or kinds.is_large_list(type):
        type = pa.large_list(without_notes(type.value_field))
    return pa.field(field.name, type, field.nullable)


@lru_cache(maxsize=256)
def polars_type(type: Any) -> Any:
    return pl.Schema(pa.schema([("", for_polars(type))]))[""]


def to_polars(column: Any) -> pl.Series:
    plain = for_polars(column.type)
    return pl.Series(column if column.type == plain else column.cast(plain))


def restored(column: Any, wanted: Any) -> Any:
    """A column that has been through Polars, in the type that it had."""
    if column.type == wanted:
        return column
    if pa.types.is_dictionary(wanted):
        encoded = column.cast(wanted.value_type).dictionary_encode()
        # Several files' dictionaries together can outgrow a narrow index type.
        most = 2 ** (wanted.index_type.bit_width - 1)
        return (
            encoded.cast(wanted)
            if all(len(c.dictionary) < most for c in encoded.chunks)
            else encoded
        )
    if isinstance(wanted, pa.BaseExtensionType):
        return wanted.wrap_array(restored(column, wanted.storage_type))
    return column.cast(wanted)


def common_schema(schemas: Sequence[Any], shown: str) -> Any:
    """Every column of any of them, in a type that holds the values of all."""
    try:
        common = pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"{shown} and the rest of the input differ in type: {error}") from None
    everywhere = set(common.names).intersection(*(schema.names for schema in schemas))
    fields = (own if own.name in everywhere else own.with_nullable(True) for own in common)
    # What pandas or Spark noted of one file's types holds for no wider ones.
    alike = all(schema.types == common.types for schema in schemas)
    return pa.schema(fields, common.metadata if alike else None)


def widened(column: Any, field: Any, shown: str) -> Any:
    """A file's column in the type that all files share, if that changes none of its values."""
    if column.type == field.type:
        return column
    if pa.types.is_null(column.type):
        return column.cast(field.type)
    if (column.type, field.type) == (pa.float32(), pa.float64()):  # 0.1 stays 0.1.
        return column.cast(pa.string()).cast(field.type)
    column, wanted = column.cast(for_polars(column.type)), for_polars(field.type)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        wider = column.cast(wanted)  # Arrow checks integers and times, but not decimals.
        if not pa.types.is_decimal(column.type) or wider.cast(column.type).equals(column):
            return wider
    raise InputError(
        f"{shown} has the column {quoted(field.name)} as {column.type}, and other files need "
        f"{field.type}, which would change its values. Write all files with one type."
    )
