"""Choosing rows: samples, splits and resampling."""
