"""JSON lines: an object a line, whose keys are the columns."""
