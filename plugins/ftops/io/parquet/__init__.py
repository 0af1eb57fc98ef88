"""Parquet. What a job does not touch comes out equal in value and type."""
