"""Arrow columns into Polars and back, with no loss."""

from __future__ import annotations

from typing import Any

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
