"""Delta Lake and Iceberg tables. Only their own libraries know which rows are live."""
