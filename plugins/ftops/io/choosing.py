"""Choosing a sink: the input's own format and style, unless the options say otherwise."""

from __future__ import annotations

from collections.abc import Collection

from ftops.columns.schema import Column, Schema
from ftops.errors import InputError
from ftops.io.csv.sink import CsvSink
from ftops.io.instances import InstancesSink
from ftops.io.libsvm import LibsvmSink
from ftops.io.parquet.sink import ParquetSink
from ftops.io.sink import Sink
from ftops.io.source import Source, Style
from ftops.options import RunOptions


def can_copy_lines(style: Style, options: RunOptions) -> bool:
    """Whether a row that no step changes can be written as the line that it was."""
    return options.output_format in (None, style.format) and options.output_sep in (None, style.sep)


def choose_sink(
    source: Source,
    scanned: Schema,
    schema: Schema,
    options: RunOptions,
    replaced: Collection[Column] = (),
) -> Sink:
    """For output of this schema. `scanned` has the names that the source's columns were given."""
    style, made_instances = source.style, schema.indexed and not source.schema.indexed
    chosen = options.output_format or ("dummy" if made_instances else style.format)
    if schema.indexed:
        chosen = _holding(schema, chosen, is_asked=options.output_format is not None)
    names = () if scanned.vector else scanned.names
    spellings = dict(zip(names, style.spellings, strict=False))
    if schema.indexed:
        spellings = {name: spellings[name] for name in schema.names[1:] if name in spellings}
    if chosen == "libsvm":
        if schema.vector and schema.vector.named:
            raise InputError("libsvm cannot hold feature names. Write dense text or Parquet.")
        return LibsvmSink(schema)
    if chosen == "parquet":
        arrow = style.arrow_schema if names else None
        kept = {
            name: field
            for name, field in zip(names, arrow or (), strict=False)
            if name not in replaced and name in schema.positions and not schema.field(name).declared
        }
        distinct = len(set(spellings.values())) == len(spellings)
        spellings = spellings if arrow else {name: text.strip() for name, text in spellings.items()}
        notes, untyped = (arrow and arrow.metadata) or {}, _untyped(schema, style)
        return ParquetSink(schema, spellings if distinct else {}, kept, notes, untyped, {})
    if schema.indexed:
        return InstancesSink(
            schema, options.output_sep or (style.sep if style.format == "dummy" else ",")
        )
    if chosen == "dummy":
        raise InputError('Only Dummy writes output_format="dummy".')
    sep = options.output_sep or style.sep
    named = source.schema.header or scanned.named_by_option
    header = spellings if named and options.header is not False else None
    return CsvSink(schema, sep, style.decimal if sep != "," else ".", header, sep == style.sep)


def _holding(instances: Schema, usual: str, is_asked: bool) -> str:
    """The usual format for instances, or else one that has a place for all of them."""
    assert instances.vector
    if len(instances.fields) > 1 or (instances.valued and instances.vector.named):
        formats, lost = ["parquet"], "the columns of keep" if instances.fields[1:] else "values"
    elif instances.valued:
        formats, lost = ["libsvm", "parquet"], "the values of numeric columns"
    else:
        return usual
    if is_asked and usual not in formats:
        raise InputError(
            f'output_format="{usual}" cannot hold {lost}. Write {" or ".join(formats)}.'
        )
    return usual if usual in formats else formats[0]


def _untyped(schema: Schema, style: Style) -> list[str]:
    texts = (field for field in schema.fields if field.holds == "text" and not field.declared)
    return [] if style.format == "parquet" else [own.name for own in texts if not own.listed]
