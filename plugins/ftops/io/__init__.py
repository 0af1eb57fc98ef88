"""A reader and a sink for each format. Nothing outside this package knows a format."""
