"""SQL expressions of one row: their syntax, their functions, and their meaning in Polars.

Polars' own SQL would run subqueries as it parses, lets integers wrap round, and may change with its
version. A saved expression must mean the same for good, so ftops says what each piece means.
"""
