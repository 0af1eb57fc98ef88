"""Statistics that merge across parts. A matrix here has one row for each column of data."""
