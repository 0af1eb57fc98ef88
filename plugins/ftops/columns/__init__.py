"""Typed columns: what a value is, schemas, sparse vectors, and batches of rows."""
