"""Engines run functions over parts. They know nothing of any transform or file format."""
