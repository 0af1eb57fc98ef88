"""Watching what goes into each step: surveys, profiles and drift."""
