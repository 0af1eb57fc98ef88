"""What a step is, a chain of them, and the one runner that fits and runs a chain."""
